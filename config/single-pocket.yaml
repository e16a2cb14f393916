# No gate: it stops with the doubtful note on top. Its sensor has a grey backing, a reference strip and reversed pixels.
# It runs as it stands against counterd simulate --config FILE. For a real machine, delete simulated and simulation,
# and name your own devices and pack. counterd example machine.yaml has every setting.

machine: simulator
simulated: true
state: state
sensor: {driver: stream, path: sensor}
board: {driver: serial, port: board}
control: {port: control, pty: true, role: supervisor}
panel: {}

# One face in visible light, infrared reflection and infrared transmission, at 100 dpi. One stacker and one reject pocket.
# It runs as it stands against counterd simulate --config FILE. For a real machine, delete simulated and simulation,
# and name your own devices and pack. counterd example machine.yaml has every setting.

machine: simulator
simulated: true
state: state
sensor: {driver: stream, path: sensor}
board: {driver: serial, port: board}
control: {port: control, pty: true, role: supervisor}
panel: {}

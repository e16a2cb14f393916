# A narrow path that takes notes short edge first. One stacker and one reject pocket.
# It runs as it stands against counterd simulate --config FILE. For a real machine, delete simulated and simulation,
# and name your own devices and pack. counterd example machine.yaml has every setting.

machine: simulator
simulated: true
state: state
sensor: {driver: stream, path: sensor}
board: {driver: serial, port: board}
control: {port: control, pty: true, role: supervisor}
panel: {}

transport:
  leading_edge: short
  notes_per_minute: 600
  pitch_mm: 200
  pockets:
    - {name: stacker, kind: stacker, gate_mm: 300, sensor_mm: 360}
    - {name: reject, kind: reject, sensor_mm: 480}

simulation:
  width_mm: 90

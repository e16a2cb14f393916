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

transport:
  notes_per_minute: 1000
  pockets:
    # With no other pocket, the board must have the capability pause. A misfeed has to be judged before its leading
    # edge reaches the pocket's sensor, so the path is longer than two notes end to end.
    - {name: stacker, kind: stacker, sensor_mm: 360}

simulation:                    # a real sensor declares its banks itself, and counterd learns the rest
  banks:
    - {kinds: [vis, irr, irt], dpi_across: 200, dpi_along: 100}
  backing: 0.45
  reference_strip_mm: 8
  reversed_pixels: true

# Both faces in colour, infrared and ultraviolet, with magnetic and thickness tracks. Every check is on.
# It runs as it stands against counterd simulate --config FILE. For a real machine, delete simulated and simulation,
# and name your own devices and pack. counterd example machine.yaml has every setting.

machine: simulator
simulated: true
state: state
sensor: {driver: stream, path: sensor}
board: {driver: serial, port: board}
control: {port: control, pty: true, role: supervisor}
panel: {}

pack: XTS-SORTER
serials: {}
fitness: {always: true}

transport:
  notes_per_minute: 1000
  pockets:                     # measured from the upper head, which comes first
    - {name: stacker, kind: stacker, gate_mm: 400, sensor_mm: 460, capacity: 500}
    - {name: stacker-2, kind: stacker, gate_mm: 520, sensor_mm: 580, capacity: 500}
    - {name: stacker-3, kind: stacker, gate_mm: 640, sensor_mm: 700, capacity: 500}
    - {name: suspects, kind: reject, gate_mm: 760, sensor_mm: 820, capacity: 100}
    - {name: reject, kind: reject, sensor_mm: 880, capacity: 100}

simulation:                    # a real sensor declares all this in its own description
  model: counterd-sorter
  distinct_notes: 100
  banks:
    - {kinds: [green], dpi_across: 200, dpi_along: 200}
    - {kinds: [red, blue, irr, uv], dpi_across: 100, dpi_along: 50}
    - {kinds: [irt], dpi_across: 100, dpi_along: 100, place_mm: 20}
    - {kinds: [green], face: lower, dpi_across: 200, dpi_along: 200, place_mm: 40}
    - {kinds: [red, blue, irr, uv], face: lower, dpi_across: 100, dpi_along: 50, place_mm: 40}
    - {kinds: [mag], tracks: 8, dpi_along: 25.4, place_mm: 55}
    - {kinds: [thick], tracks: 12, dpi_along: 25.4, place_mm: 65}

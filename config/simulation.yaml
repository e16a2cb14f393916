# For demo, count, capture and bench: pass it with --config. Every value here is the default.

pack: XTS                  # a shipped name or a pack file, or a list of them
authenticate: true         # stack only notes found genuine
paper_transmission: 0.45   # share of infrared that one note lets through; finds doubles if the pack does not know it

transport:
  leading_edge: long       # or short
  notes_per_minute: 1000
  pitch_mm: 120            # from one note's leading edge to the next
  min_gap_mm: 10           # notes closer than this are both rejected
  lead_time_ms: 2          # what a command needs to reach the board and move a gate
  pockets:                 # distances run from the line sensor
    - {name: stacker, kind: stacker, gate_mm: 200, sensor_mm: 260}
    - {name: reject, kind: reject, sensor_mm: 320}   # no gate: where a note goes when nothing moves

simulation:
  model: counterd-simulator
  dpi: 100
  banks:                   # each may also have face, dpi_across or tracks, dpi_along and place_mm; see sorter.yaml
    - {kinds: [vis, irr, irt]}
  width_mm: 201.2
  backing: 0.03            # its reflectance
  reference_strip_mm: 0
  reversed_pixels: false
  forgeries: 0.05          # chances for each note
  misfeeds: 0.03
  jams: 0
  fronts: 0.5              # the share that lies face up
  distinct_notes: 200      # drawn beforehand, then looped

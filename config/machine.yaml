# A real machine, for run, check, calibrate, capture and user. A relative path starts at this file's folder.
# Leave out ssp, control or panel to do without them. Commented lines show defaults, unless they say otherwise.

machine: counter-1             # the audit log belongs to this name
state: /var/lib/counterd       # the log, its key, the calibration, logins, and packs taught from the panel
# A pack in the state's packs folder need not exist yet: the machine then starts, to be taught on the panel.
pack: /var/lib/counterd/packs/my-notes.pack   # or a list; a shipped pack of a real currency needs authenticate: false
# fsn_machine: null            # how FSN files name this machine, such as BOC26/ACME/0042; by default, as above
# authenticate: true           # stack only notes found genuine; needs a pack taught on this model of sensor
# paper_transmission: 0.45     # share of infrared that one note lets through; finds doubles if the pack does not know it

sensor:                        # or a list of them
  driver: stream               # or genicam; see docs/sensor.md
  path: /dev/counterd/sensor   # a character device, FIFO or Unix socket
  # mounting: {place_mm: 0, offset_mm: 0, reversed_pixels: false}   # and face: lower, for one beneath the path
  # trace: false               # log every frame

board:
  driver: serial
  port: /dev/counterd/board
  # baud: 460800
  # trace: false               # log every frame
  # watchdog_ms: 500           # the board stops the motor after this much silence

transport:
  # leading_edge: long         # or short
  notes_per_minute: 1200       # what the board's motor does; counterd does not set the speed
  pitch_mm: 120                # from one note's leading edge to the next
  # min_gap_mm: 10             # notes closer than this are both rejected
  # lead_time_ms: 2            # what a gate needs to move
  pockets:                     # in the board's order, from 0; distances run from the line sensor
    - {name: stacker, kind: stacker, gate_mm: 200, sensor_mm: 260, capacity: 200}
    - {name: suspects, kind: reject, gate_mm: 320, sensor_mm: 380, capacity: 50}
    - {name: reject, kind: reject, sensor_mm: 440, capacity: 100}   # no gate: where a note goes when nothing moves
  # A stacker with takes: ["50 EUR", "USD"] gets those values or currencies, and no others.
  # One with takes: [unfit] gets what fitness mode does not find fit.
  # Suspect, counterfeit, composed, inked, watched, duplicate and unauthenticated notes go to a pocket named suspects, if
  # there is one, and other rejects to the pocket without a gate. For example, routes: {double: suspects} changes that,
  # except while header cards are in use: those other rejects must then lie with the cards.
  # stop_on_suspect: false
  # vetoes: false              # true refuses a board that cannot veto notes

# serials:                     # for example; with this section, serial numbers are read. It wants 200 dpi
#   watch_list: stolen.csv
#   reject_duplicates: true

fitness:
  always: false                # true measures in every mode, and not in fitness mode alone
  limits: {hole_mm2: 10}       # docs/sorting.md lists them all

ssp:
  port: /dev/counterd/host
  feed_owner: host             # or operator
  # baud: 9600
  # pty: false                 # true makes port a pseudo-terminal, for software on this computer
  # address: 0
  # max_undelivered: 200       # the feed pauses at this many credits
  # events_per_reply: 20       # for example, for a host that reads several notes in a reply; by default it gets one
  # silence_s: 10
  # serial_number: 1
  # fixed_key: "0123456701234567"
  # trace: false               # log every frame

control:
  port: /dev/counterd/control
  # baud: 115200
  # pty: false
  # role: operator             # or supervisor: what whoever holds this line may do

panel:
  address: 127.0.0.1           # any other needs TLS
  port: 8460
  # For example:
  # names: [counter-1.example.org]
  # tls_certificate: panel.crt
  # tls_key: panel.key
  # printer: {device: /dev/counterd/printer, columns: 42}   # add baud for a serial one

audit:
  evidence_mb: 2000            # pictures of rejected notes expire past either limit, except suspects not yet dealt with
  evidence_days: 400
  min_free_mb: 100             # the feed stops when the disk has less

# office:                      # for example: deliver the log to an office, with counterd office ship
#   credential: office.credential

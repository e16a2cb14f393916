# Where the serial numbers of the shipped packs lie, and an example for `counterd teach --serials`.
# The first entry that covers a note's currency, value, series and face applies. Leave out values or series for all.
# format: A is a letter, 9 a digit, X either, and [A-L*] one of a set.
# places: each copy's two ends and the height of its middle, in percent of the upright note from its top left.

serials:
  - currency: XTS
    values: [1, 2, 5]
    format: "[A-HJ-NPR-VX-Z][A-HJ-NPR-VX-Z]9999999"
    places: [{left: 20, right: 38, down: 27.6}, {left: 20, right: 38, down: 72.3}]
  - currency: XTS
    values: [200]
    format: "[A-HJ-NPR-VX-Z][A-HJ-NPR-VX-Z]9999999"
    places: [{left: 17.7, right: 33.7, down: 24}, {left: 17.7, right: 33.7, down: 76}]
  - currency: XTS
    format: "[A-HJ-NPR-VX-Z][A-HJ-NPR-VX-Z]9999999"
    places: [{left: 18.4, right: 35, down: 25.3}, {left: 18.4, right: 35, down: 74.7}]

  - currency: USD
    values: [1]
    format: "[A-Z*]99999999[A-NP-Y*]"
    places: [{left: 62, right: 83, down: 31}, {left: 12, right: 33, down: 67}]
  - currency: USD
    values: [2]
    format: "[A-Z*]99999999[A-NP-Y*]"
    places: [{left: 63.5, right: 85, down: 29}, {left: 15, right: 36, down: 63}]
  - currency: USD
    series: small-portrait
    format: "[A-Z*]99999999[A-NP-Y*]"
    places: [{left: 62.5, right: 83.5, down: 32}, {left: 14.5, right: 35.5, down: 67}]
  - currency: USD
    values: [5]
    series: colour
    format: "A[A-L]99999999[A-NP-Y*]"
    places: [{left: 6, right: 28, down: 20}, {left: 61, right: 83, down: 66}]
  - currency: USD
    values: [10]
    series: colour
    format: "A[A-L]99999999[A-NP-Y*]"
    places: [{left: 7, right: 29, down: 21}, {left: 63.5, right: 85.5, down: 67}]
  - currency: USD
    values: [20]
    format: "A[A-L]99999999[A-NP-Y*]"
    places: [{left: 7, right: 28, down: 24}, {left: 65.5, right: 86.5, down: 69}]
  - currency: USD
    values: [50]
    series: colour
    format: "A[A-L]99999999[A-NP-Y*]"
    places: [{left: 7, right: 28, down: 22}, {left: 65, right: 87, down: 67}]
  - currency: USD
    values: [100]
    series: colour
    format: "A[A-L]99999999[A-NP-Y*]"
    places: [{left: 7, right: 28, down: 24.5}, {left: 70.5, right: 91.5, down: 71}]
  - currency: USD
    values: [50, 100]
    format: "A[A-L]99999999[A-NP-Y*]"
    places: [{left: 6, right: 28, down: 23}, {left: 62, right: 84, down: 67}]
  - currency: USD
    format: "A[A-L]99999999[A-NP-Y*]"
    places: [{left: 6, right: 28, down: 21}, {left: 62.5, right: 84.5, down: 68}]

  - currency: EUR
    values: [5]
    series: europa
    face: back
    format: AA9999999999
    check: euro
    places: [{left: 64, right: 90, down: 15}]
  - currency: EUR
    values: [10, 20]
    series: europa
    face: back
    format: AA9999999999
    check: euro
    places: [{left: 67, right: 91, down: 14}]
  - currency: EUR
    series: europa
    face: back
    format: AA9999999999
    check: euro
    places: [{left: 72, right: 93, down: 12.5}]
  - currency: EUR
    values: [5, 10]
    face: back
    format: A99999999999
    check: euro
    places: [{left: 62, right: 86, down: 14}, {left: 12, right: 37, down: 73}]
  - currency: EUR
    values: [20, 50]
    face: back
    format: A99999999999
    check: euro
    places: [{left: 63, right: 85, down: 14}, {left: 14, right: 37, down: 75}]
  - currency: EUR
    face: back
    format: A99999999999
    check: euro
    places: [{left: 64, right: 84, down: 12}, {left: 19, right: 39, down: 77}]

  - currency: KRW
    values: [50000]
    format: AA9999999A
    places: [{left: 10, right: 31, down: 8}, {left: 77, right: 97, down: 92}]
  - currency: KRW
    format: AA9999999A
    places: [{left: 4, right: 25, down: 8}, {left: 75, right: 97, down: 90}]

  # The fourth series. No pack of it is shipped; its pictures help to train the reader.
  - currency: CNY
    values: [1]
    format: AA99999999
    places: [{left: 52, right: 73, down: 83}]
  - currency: CNY
    values: [100]
    format: AA99999999
    places: [{left: 75, right: 94.5, down: 60}]

  - currency: MXN
    series: long
    format: "A9999999"
    places: [{left: 4.8, right: 21.6, down: 24.8}, {left: 83.6, right: 96.9, down: 74.6}]
  - currency: MXN
    values: [20]
    format: "A9999999"
    places: [{left: 24.2, right: 46.1, down: 84}]
  - currency: MXN
    values: [50]
    format: "A9999999"
    places: [{left: 23.8, right: 43.8, down: 85.3}]
  - currency: MXN
    values: [100]
    format: "A9999999"
    places: [{left: 31.7, right: 51.1, down: 83.4}]
  - currency: MXN
    values: [200]
    format: "A9999999"
    places: [{left: 29.8, right: 48, down: 85.6}, {left: 74, right: 88.4, down: 88.7}]
  - currency: MXN
    format: "A9999999"
    places: [{left: 31, right: 48.4, down: 84.9}, {left: 75.2, right: 89, down: 88}]

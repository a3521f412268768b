defaults:
  retries: 3
  verbose: true
empty:
  list: []
  map: {}
  nothing: null
long: A sentence that is long enough to pass the eightieth column is folded at the
  next space, and goes on below.
nested:
- - 1
  - 2
- name: a
  ports:
  - 80
new: 1
numbers:
- 420
- 31
- 1000
- 1
- 0.5
- 1e-07
- 1.5000005e+06
- 1e+21
- 18446744073709551615
order:
  _hidden: d
  "404": e
  Zone: c
  item2: b
  item10: a
padded: "one \ntwo"
script: |
  set -e

    run
service:
  retries: 5
  verbose: true
strings:
- "on"
- "1.0"
- ""
- "12:30"
- "2024-01-31"
- 10s
- 'a: b'
- '*'
- it's
- ' x'
- "tab\t"
- é
- "\U0001F600"
- "7"
stripped: |-
  one
  two

# A comment, which is lost.
defaults: &defaults {retries: 3, verbose: yes}
service:
    <<: *defaults
    retries: 5  # beats the merge
numbers: [0644, 0x1F, 1_000, 1.0, 0.5, 1e-7, 1500000.5, 1e21, 18446744073709551615]
strings: ["on", "1.0", "", "12:30", 2024-01-31, 10s, "a: b", "*", it's, " x", "tab\t", "é", "😀", !!str 7]
order: {item10: a, item2: b, Zone: c, _hidden: d, 404: e}
empty: {list: [], map: {}, nothing: }
nested:
    - - 1
      - 2
    - {name: a, ports: [80]}
script: |
    set -e

      run
stripped: "one\ntwo"
padded: "one \ntwo"
long: >-
    A sentence that is long enough to pass the eightieth column is folded at the next space,
    and goes on below.

s: hello world
e: ""
n: 3
nul:
l: [a, b, c]
nums: [3, 1, 2]
nested: [1, [2, [3, null]], [4]]
d: {b: 2, a: 1}
deep: {x: {p: 1, q: [1, 2]}, y: 2}
day: 2024-02-29
users:
  - {name: al, uid: 1, team: x, on: true, keys: [k1, k2], home: {dir: /a}}
  - {name: Bo, uid: 2, team: Y, on: false, keys: [], home: {dir: /b}}
  - {name: cy, uid: 3, team: x, on: true, keys: [k3], home: {dir: /c}, shell: zsh}
chain: "{{ link }}!"
link: "<{{ s }}>"
listed: "{{ l + ['z'] }}"
broken: "{{ nowhere }}"
partly: {good: 1, bad: "{{ nowhere }}"}
inward: {a: 1, b: "{{ inward.a + 1 }}"}
ping: "{{ pong }}"
pong: "{{ ping }}"
raw: !unsafe "{{ s }}"
passed: "{{ raw | upper | lower }}"
long: The quick brown fox jumps over the well-known lazy dog and keeps on running until the line is far too long to fit
document:
  text: [plain, "", "yes", "1", "1.5", "a: b", "# c", "it's", "two\nlines", "é", " pad", "tab\t", "- x", "a,b", "2024-01-01", "*", "null"]
  numbers: {int: 1, float: 1.0, huge: 1.0e+20, none: null, truth: true}
  empty: {list: [], map: {}}
  rows: [{a: 1, b: [1, {c: 2}]}, [[1], 2]]
  long: "{{ long }}"
  wide: "{{ long.split() }}"
  quoted: "{{ long }}: \t{{ long }}"

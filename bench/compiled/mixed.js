// Calls, arithmetic, properties, strings and sorting. `scale` is set by the caller.
function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function round(seed) {
  var sum = fibonacci(17);
  for (var i = 0; i < 20000; i++) sum = (sum * 31 + i) % 1000003;
  var words = [];
  var seen = {};
  for (i = 0; i < 1000; i++) {
    seed = (seed * 75 + 74) % 65537;
    words.push("w" + (seed % 500));
    seen[words[i]] = (seen[words[i]] || 0) + 1;
  }
  return sum + words.sort().join(" ").replace(/w1\d/g, "x").length + JSON.stringify(seen).length;
}

var total = 0;
for (var r = 0; r < scale; r++) total += round(r);
total;

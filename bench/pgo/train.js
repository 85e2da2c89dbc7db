// Training input for Duktape: a tokenizer, a heap, matrices and closures.
function tokenize(text) {
  var tokens = [], start = 0;
  for (var i = 0; i <= text.length; i++) {
    var c = text.charAt(i);
    if (c !== " " && c !== "") continue;
    var word = text.substring(start, i);
    tokens.push({ kind: /^[0-9]+$/.test(word) ? "number" : "word", text: word });
    start = i + 1;
  }
  return tokens;
}

function Heap() { this.items = []; }
Heap.prototype.push = function (value) {
  var items = this.items, i = items.length;
  for (; i > 0 && items[(i - 1) >> 1] > value; i = (i - 1) >> 1) items[i] = items[(i - 1) >> 1];
  items[i] = value;
};

function multiply(a, b) {
  return a.map(function (row) {
    return row.map(function (_, j) {
      var sum = 0;
      for (var k = 0; k < row.length; k++) sum += row[k] * b[k][j];
      return sum % 1009;
    });
  });
}

function fibonacci(n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

var seen = {}, heap = new Heap(), matrix = [], words = [], i, j;
for (i = 0; i < 400; i++) words.push(i % 3 ? "w" + (i * 37) % 101 : String(i));
for (i = 0; i < 25; i++) {
  tokenize(words.join(" ")).forEach(function (token) {
    seen[token.text] = (seen[token.text] || 0) + 1;
  });
}
for (i = 0; i < 40000; i++) heap.push((i * 7919) % 10007);
for (i = 0; i < 24; i++) for (matrix[i] = [], j = 0; j < 24; j++) matrix[i][j] = i ^ j;
for (i = 0; i < 10; i++) matrix = multiply(matrix, matrix);
print([Object.keys(seen).sort()[0], heap.items[0], matrix[3][4], fibonacci(23)]);

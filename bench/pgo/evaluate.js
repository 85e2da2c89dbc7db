// Evaluation input for Duktape: search trees, edit distance, a sieve and a bank of accounts.
function insert(node, key) {
  if (node === null) return { key: key, left: null, right: null };
  if (key < node.key) node.left = insert(node.left, key);
  else node.right = insert(node.right, key);
  return node;
}

function height(node) { return node ? 1 + Math.max(height(node.left), height(node.right)) : 0; }

function distance(a, b) {
  var row = [], i, j;
  for (j = 0; j <= b.length; j++) row.push(j);
  for (i = 1; i <= a.length; i++) {
    var next = [i];
    for (j = 1; j <= b.length; j++) {
      var change = a.charCodeAt(i - 1) === b.charCodeAt(j - 1) ? 0 : 1;
      next[j] = Math.min(row[j] + 1, next[j - 1] + 1, row[j - 1] + change);
    }
    row = next;
  }
  return row[b.length];
}

function primes(limit) {
  var composite = [], count = 0, i, j;
  for (i = 0; i < limit; i++) composite[i] = false;
  for (i = 2; i < limit; i++) {
    if (composite[i]) continue;
    for (count++, j = 2 * i; j < limit; j += i) composite[j] = true;
  }
  return count;
}

function Account(name) { this.name = name; this.balance = 100; }
Account.prototype.pay = function (other, amount) {
  if (this.balance >= amount) { this.balance -= amount; other.balance += amount; }
};

var tree = null, seed = 1, total = 0, bank = {}, i;
for (i = 0; i < 6000; i++) tree = insert(tree, seed = (seed * 75) % 65537);
for (i = 0; i < 100; i++) total += distance("kitten on the mat " + i, "sitting in a hat " + i * i);
for (i = 0; i < 200; i++) bank["a" + i] = new Account("holder " + i);
for (i = 0; i < 25000; i++) bank["a" + i % 200].pay(bank["a" + (i * 7) % 199], i % 50);
print([height(tree), total, primes(80000), bank.a7.balance]);

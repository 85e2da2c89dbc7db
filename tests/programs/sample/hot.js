function innerWork(count) {
  let sum = 0;
  for (let index = 0; index < count; index++) sum = (sum * 31 + index) | 0;
  return sum;
}

function outerLoop() {
  while (process.cpuUsage().user < 600_000) innerWork(3_000_000);
}

outerLoop();

// Bundles src/ into dist/report.html, which tally embeds. With --check it only compares.
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

const target = "dist/report.html";

function bundle(entry) {
  const options = { bundle: true, minify: true, write: false, legalComments: "none" };
  const { outputFiles } = buildSync({ ...options, entryPoints: [entry], target: "es2022" });
  const text = outputFiles[0].text.trim();
  if (/<!--|<\/?(script|style)/i.test(text)) throw new Error(`${entry} would break out of its tag`);
  return text;
}

function licences() {
  const packages = ["preact", "@dagrejs/dagre", "@dagrejs/graphlib", "prismjs"];
  const read = (name) => readFileSync(`node_modules/${name}/LICENSE`, "utf8").trim();
  return packages.map((name) => `${name}\n\n${read(name)}`).join("\n\n\n");
}

const script = bundle("src/main.tsx");
const parts = {
  script,
  scriptHash: createHash("sha256").update(script).digest("base64"),
  style: bundle("src/styles/index.css"),
  licences: licences().replaceAll("\r", ""),
};
const page = readFileSync("src/page.html", "utf8").replace(/@(\w+)@/g, (_, name) => parts[name]);

if (!process.argv.includes("--check")) {
  writeFileSync(target, page);
} else if (readFileSync(target, "utf8") !== page) {
  console.error(`web/${target} is out of date: run ./dev web`);
  process.exit(1);
}

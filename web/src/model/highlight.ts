import Prism from "prismjs/components/prism-core";
import "prismjs/components/prism-clike";
import "prismjs/components/prism-c";
import "prismjs/components/prism-cpp";
import "prismjs/components/prism-fortran";
import "prismjs/components/prism-go";
import "prismjs/components/prism-rust";

export interface Token {
  text: string;
  kind?: string;
}

const languages: [RegExp, string][] = [
  [/\.c$/, "c"],
  [/\.(f\d*|for)$/i, "fortran"],
  [/\.go$/, "go"],
  [/\.rs$/, "rust"],
  [/(\.(cc|cpp|cxx|c\+\+|C|h|hh|hpp|hxx|tcc|inl|ipp|cu)|\/[^./]+)$/, "cpp"],
];

// Prism's patterns can take quadratic time on a long line, or a long while on a huge file.
const longestLine = 2000;
const mostLines = 20000;

/** The tokens of each line. */
export function highlight(path: string, lines: string[]): Token[][] {
  const language = languages.find(([pattern]) => pattern.test(path))?.[1];
  const clipped = lines.map((line) =>
    line.length > longestLine ? `${line.slice(0, longestLine)}…` : line,
  );
  if (!language || lines.length > mostLines) return clipped.map((text) => [{ text }]);

  const result: Token[][] = [[]];
  function add(stream: Prism.TokenStream, kind?: string) {
    if (Array.isArray(stream)) return stream.forEach((part) => add(part, kind));
    if (typeof stream !== "string") return add(stream.content, stream.type);
    stream.split("\n").forEach((text, index) => {
      if (index > 0) result.push([]);
      result[result.length - 1].push({ text, kind });
    });
  }
  add(Prism.tokenize(clipped.join("\n"), Prism.languages[language]));
  return result;
}

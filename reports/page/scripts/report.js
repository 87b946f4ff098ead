// The report's data, and two DOM helpers. Names and messages are only ever inserted as text.

const report = JSON.parse(document.getElementById("data").textContent);

// Tooltips, pairwise results and table files. Empty until `unpackExtras` resolves.
const extras = { tips: {}, pairs: {}, files: {} };

async function unpackExtras() {
  const packed = await fetch(`data:;base64,${document.getElementById("extras").textContent}`);
  const stream = packed.body.pipeThrough(new DecompressionStream("gzip"));
  Object.assign(extras, await new Response(stream).json());
}

function findAll(selector, root = document) {
  return [...root.querySelectorAll(selector)];
}

function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

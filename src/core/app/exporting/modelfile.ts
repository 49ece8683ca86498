/** Ollama's Modelfile. It has no TEMPLATE, since the GGUF has its own. */

/** There are no escapes, and a value ends with the first line that ends in three quotes. */
const ENDS_VALUE = /"""\s*[\r\n]/

/** Whether the Modelfile can hold this text as it is. */
export function fitsModelfile(text: string): boolean {
  return !ENDS_VALUE.test(text)
}

/** `gguf` is the name of a file beside it. */
export function modelfileOf(gguf: string, stops: string[], system?: string): string {
  const lines = [
    `FROM ${quoted(`./${gguf}`)}`,
    ...stops.map((stop) => `PARAMETER stop ${quoted(stop)}`),
    ...(system ? [`SYSTEM ${inBlock(system)}`] : []),
  ]
  return `${lines.join('\n')}\n`
}

function quoted(text: string): string {
  return /["\r\n]/.test(text) ? inBlock(text) : `"${text}"`
}

function inBlock(text: string): string {
  return `"""${fitsModelfile(text) ? text : text.replaceAll('"""', "'''")}"""`
}

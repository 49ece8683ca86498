/** Turns a JavaScript module's imports and exports into what a script can run. */
import type { Language } from './parsing/language.ts'
import { fieldOf, type Node, parse, partsOf } from './parsing/tree.ts'

/** TypeScript as JavaScript. What does not parse is left for Node to say so. */
export async function withoutTypes(source: string, language: Language): Promise<string> {
  if (language !== 'typescript') return source
  const { transform } = await import('sucrase')
  try {
    return transform(source, { transforms: ['typescript'], disableESTransforms: true }).code
  } catch {
    return source
  }
}

export async function asScript(source: string): Promise<string> {
  const { root } = await parse(source, 'javascript')
  return replaced(source, root.children, (node) => {
    if (node.type === 'hash_bang_line') return ''
    if (node.type === 'import_statement') return asRequire(node)
    if (node.type !== 'export_statement') return node.text
    const value = fieldOf(node, 'value')
    return fieldOf(node, 'declaration')?.text ?? (value && fieldOf(value, 'name') ? value.text : '')
  })
}

/** `nodes` are in source order, and none is inside another. */
export function replaced(source: string, nodes: Node[], rewrite: (node: Node) => string): string {
  const ends = [0, ...nodes.map(({ start, text }) => start + text.length)]
  const parts = nodes.map((node, index) => source.slice(ends[index], node.start) + rewrite(node))
  return parts.join('') + source.slice(ends.at(-1))
}

function asRequire(node: Node): string {
  const required = `require(${fieldOf(node, 'source')?.text})`
  const targets = partsOf(node.children.find(({ type }) => type === 'import_clause')).map((part) => {
    if (part.type !== 'named_imports') return (partsOf(part)[0] ?? part).text
    const pairs = partsOf(part).map((each) => [fieldOf(each, 'name'), fieldOf(each, 'alias') ?? fieldOf(each, 'name')])
    return `{ ${pairs.map(([name, alias]) => `${name?.text}: ${alias?.text}`).join(', ')} }`
  })
  return targets.length > 0 ? `var ${targets.map((target) => `${target} = ${required}`).join(', ')};` : `${required};`
}

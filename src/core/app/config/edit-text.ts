/** Sets one value in a config's text, and leaves its comments and the rest as they are. */
import { parse, parseExpression } from '@babel/parser'
import { parseDocument } from 'yaml'

/** The way to a value. A number, which comes last, is the end of a list. */
export type Path = (string | number)[]

/** What is read of Babel's nodes. */
interface Node {
  type: string
  start: number
  end: number
  name?: string
  value?: unknown
  key?: Node
  id?: Node
  init?: Node
  right?: Node
  expression?: Node
  declaration?: Node
  arguments?: Node[]
  declarations?: Node[]
  properties?: Node[]
  elements?: Node[]
}

/** Without a value, it removes the one that is there. It gives nothing if that place is computed, not written out. */
export function withValue(text: string, extension: string, path: Path, value: unknown): string | undefined {
  const unix = text.replaceAll('\r\n', '\n')
  const edited = /^\.ya?ml$/.test(extension)
    ? inYaml(unix, path, value)
    : new Script(unix, extension === '.json').with(path, value)
  return text.includes('\r\n') ? edited?.replaceAll('\n', '\r\n') : edited
}

function inYaml(text: string, path: Path, value: unknown): string {
  const document = parseDocument(text)
  if (value === undefined) document.deleteIn(path)
  else document.setIn(path, document.createNode(value))
  return document.toString({ lineWidth: 0, flowCollectionPadding: false })
}

class Script {
  private readonly text: string
  private readonly quote: string

  constructor(
    text: string,
    private readonly isJson: boolean,
  ) {
    this.text = text.trim() ? text : `${isJson ? '' : 'export default '}{}\n`
    this.quote = isJson || /[:[]\s*"/.test(text) ? '"' : "'"
  }

  with([...path]: Path, value: unknown): string | undefined {
    for (let node = this.root(); node; ) {
      const step = path.shift() ?? ''
      if (typeof step === 'number')
        return node.elements && this.appended(node, node.elements, () => this.literal(value))
      const { properties } = node
      const property = properties?.findLast(({ key }) => (key?.name ?? key?.value) === step)
      if (!property) {
        const nested = path.reduceRight((inner, key) => ({ [key]: inner }), value)
        return properties && this.appended(node, properties, (indent) => this.entry(step, nested, indent))
      }
      if (path.length === 0)
        return value === undefined ? this.without(property) : this.spliced(property, this.entry(step, value))
      node = property.value as Node
    }
  }

  /** The object that is exported, through `defineConfig`, `satisfies` or a variable. */
  private root(): Node | undefined {
    const { text } = this
    if (this.isJson) return parseExpression(text) as Node
    const body = parse(text, { sourceType: 'unambiguous', plugins: ['typescript'] }).program.body as Node[]
    const exported = body.find(({ start }) => /^(export\s+default|module\.exports\s*=)/.test(text.slice(start)))
    const variables = body.flatMap(({ declarations = [] }) => declarations)
    let node = exported?.declaration ?? exported?.expression?.right
    while (node && !node.properties) {
      const { name } = node
      node = node.arguments?.[0] ?? node.expression ?? variables.find(({ id }) => name && id?.name === name)?.init
    }
    return node
  }

  /** Where the items have a line each, the new one gets its own, below any comment on the last. */
  private appended(list: Node, items: Node[], write: (indent?: string) => string): string {
    const { text } = this
    const last = items.at(-1)
    const insert = (into: string, at: number, more: string) => into.slice(0, at) + more + into.slice(at)
    if (!last) {
      const outer = /[ \t]*/.exec(text.slice(text.lastIndexOf('\n', list.start) + 1))?.[0]
      const line = `\n${outer}  ${write(`${outer}  `)}${this.isJson ? '' : ','}\n${outer}`
      return insert(text, list.start + 1, list.elements ? write() : line)
    }
    const indent = /\n([ \t]*)$/.exec(text.slice(list.start, last.start))?.[1]
    const lineEnd = text.indexOf('\n', last.end)
    if (indent === undefined || lineEnd < 0 || lineEnd >= list.end) return insert(text, last.end, `, ${write()}`)
    const hasComma = /^\s*,/.test(text.slice(last.end, list.end))
    const added = insert(text, lineEnd, `\n${indent}${write(indent)}${hasComma ? ',' : ''}`)
    return hasComma ? added : insert(added, last.end, ',')
  }

  private without({ start, end }: Node): string {
    const [before, after] = [this.text.slice(0, start).replace(/\n?[ \t]*$/, ''), this.text.slice(end)]
    return /^\s*,/.test(after) ? before + after.replace(/^\s*,/, '') : before.replace(/,$/, '') + after
  }

  private spliced({ start, end }: Node, text: string): string {
    return this.text.slice(0, start) + text + this.text.slice(end)
  }

  private entry(key: string, value: unknown, indent?: string): string {
    const isBare = !this.isJson && /^[a-z]\w*$/i.test(key)
    return `${isBare ? key : this.literal(key)}: ${this.literal(value, indent)}`
  }

  /** With `indent`, an object of objects takes a line for each. */
  private literal(value: unknown, indent?: string): string {
    if (Array.isArray(value)) return `[${value.map((each) => this.literal(each)).join(', ')}]`
    const json = JSON.stringify(value)
    if (typeof value === 'string' && !/['"]/.test(value)) return this.quote + json.slice(1, -1) + this.quote
    if (!(value instanceof Object)) return json
    const entries = Object.entries(value).map(([key, each]) => this.entry(key, each))
    if (indent === undefined || !Object.values(value).every((each) => each instanceof Object))
      return `{ ${entries.join(', ')} }`
    return `{\n${indent}  ${entries.join(`,\n${indent}  `)}${this.isJson ? '' : ','}\n${indent}}`
  }
}

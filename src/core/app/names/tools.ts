/** The user's own tools, from the files and the MCP servers that the config names. */
import { messageOf, UserError } from '../../base/errors.ts'
import { packageVersion } from '../../base/package.ts'
import { resolvePath } from '../../base/paths.ts'
import { summaryOf } from '../../base/problems.ts'
import type { Json, Tool } from '../../contracts/index.ts'
import { type OwnTool, openTools } from '../../episodes/tools.ts'
import type { McpServer } from '../config/define.ts'
import { importDefault } from '../config/import-module.ts'
import { type Config, configFolder } from '../config/load.ts'
import type { Resolver } from './resolver.ts'

const CALL_MS = 10 * 60_000
const LAST_WORDS = 400

/** By the entry in the config, so that a server is started once and again only after it has gone. */
const connections = new Map<string, Promise<Tool[]>>()

/** Unless someone `isWatching`, only those that the config allows. */
export async function configuredTools({ config, onActivity }: Resolver, isWatching: boolean): Promise<OwnTool[]> {
  const { tools = {}, allowedTools = [] } = config
  const sources = isWatching || allowedTools.length > 0 ? Object.entries(tools) : []
  const found: OwnTool[] = []
  for (const [source, entry] of sources) {
    const offered = await toolsOf(config, entry).catch((error: unknown) => {
      throw new UserError(
        `The tools "${source}" cannot be opened: ${summaryOf(error)} Mend them, or take them out of the config.`,
      )
    })
    for (const tool of offered) {
      const isAllowed = allowedTools.includes(source) || allowedTools.includes(tool?.name)
      try {
        openTools([tool])
      } catch (error) {
        if (typeof entry === 'string') throw new UserError(`In ${entry}: ${messageOf(error)}`)
        onActivity({ text: `${source}: ${messageOf(error)} It is left out.`, isNote: true })
        continue
      }
      const name = found.some((other) => other.name === tool.name) ? `${source}_${tool.name}` : tool.name
      if (isWatching || isAllowed)
        found.push({ ...tool, name, run: tool.run.bind(tool), asks: !isAllowed && !tool.readOnly })
    }
  }
  const unknown = allowedTools.find((name) => !Object.hasOwn(tools, name) && !found.some((tool) => tool.name === name))
  if (unknown)
    throw new UserError(`allowedTools has "${unknown}", which is no tool's name and no key of tools. Mend the config.`)
  return found
}

async function toolsOf(config: Config, entry: string | McpServer): Promise<Tool[]> {
  const folder = configFolder(config)
  const key = JSON.stringify([folder, entry])
  if (typeof entry === 'string') return [await importDefault(resolvePath(entry, folder))].flat() as Tool[]
  const connecting = connections.get(key) ?? connect(entry, folder, () => connections.delete(key))
  connections.set(key, connecting)
  connecting.catch(() => connections.delete(key))
  const tools = await connecting
  // A session keeps its tools for long, so each call looks for the server anew.
  return tools.map((tool) => ({
    ...tool,
    async run(input) {
      if (connections.get(key) === connecting) return tool.run(input)
      const again = (await toolsOf(config, entry)).find(({ name }) => name === tool.name)
      return again ? again.run(input) : { error: 'The server no longer has this tool.' }
    },
  }))
}

async function connect(server: McpServer, cwd: string, onGone: () => void): Promise<Tool[]> {
  const { Client, StreamableHTTPClientTransport } = await import('@modelcontextprotocol/client')
  const { StdioClientTransport } = await import('@modelcontextprotocol/client/stdio')
  const client = new Client({ name: 'reins', version: packageVersion() }, { versionNegotiation: { mode: 'auto' } })
  const transport =
    'url' in server
      ? new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers: server.headers } })
      : new StdioClientTransport({ ...server, cwd, stderr: 'pipe' })
  let said = ''
  if (transport instanceof StdioClientTransport)
    transport.stderr?.on('data', (text) => (said = (said + text).slice(-LAST_WORDS)))
  await client.connect(transport).catch((error: unknown) => {
    throw new Error(`${messageOf(error)}. ${said.replace(/\s+/g, ' ')}`.trim())
  })
  client.onclose = onGone

  return (await client.listTools()).tools.map(({ name, description = '', inputSchema, annotations }) => ({
    name,
    description,
    parameters: inputSchema,
    readOnly: annotations?.readOnlyHint,
    async run(input): Promise<Json> {
      const result = await client.callTool({ name, arguments: Object(input) }, { timeout: CALL_MS })
      const parts = result.content.map((part) => {
        if (part.type === 'text') return part.text
        return part.type === 'resource' && 'text' in part.resource ? part.resource.text : `[${part.type}]`
      })
      const text = parts.join('\n') || JSON.stringify(result.structuredContent ?? '')
      return result.isError ? { error: text } : text
    },
  }))
}

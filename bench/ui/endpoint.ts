import { once } from 'node:events'
import { createServer, type Server } from 'node:http'
import { json } from 'node:stream/consumers'
import { prose } from './workspace.ts'

const TOKEN_MS = 10

/** Stands in for two served models, on loopback: `brief` answers at once, and `endless` never stops. */
export async function serveModels(): Promise<Server> {
  const server = createServer(async (request, response) => {
    const { model } = (await json(request)) as { model: string }
    const send = (content: string, finish_reason?: string) =>
      response.write(`data: ${JSON.stringify({ choices: [{ delta: { content }, finish_reason }] })}\n\n`)
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    if (model === 'endless') {
      const timer = setInterval(() => send(`${prose(1)} `), TOKEN_MS)
      response.on('close', () => clearInterval(timer))
    } else {
      send(prose(60), 'stop')
      response.end('data: [DONE]\n\n')
    }
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return server
}

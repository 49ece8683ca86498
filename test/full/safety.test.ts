/** The built command, against servers and plugins that say what they should not. */
import { json } from 'node:stream/consumers'
import { expect, test } from 'vitest'
import { delta, status, stream } from '../endpoints/mock-endpoint.ts'
import { ESCAPES, filesUnder, foreignIn, OBEYED } from '../safety/support.ts'
import { reins, temporaryFolder } from '../support/cli.ts'
import { serve } from '../support/server.ts'
import { KEYS, ReinsTerminal } from '../support/terminal.ts'

const SECRETS = {
  GATEWAY_CREDENTIAL: 'sk-from/a+variable-0123456789',
  PRINTED_CREDENTIAL: 'sk-from-a-command-0123456789',
  HF_TOKEN: 'hf_fromthehub0123456789',
}
const ANY_SECRET = /0123456789/

/** It prints, shows, returns and throws both escapes and a key. */
const CARELESS = `
import { z } from 'zod'
const nasty = ${JSON.stringify(ESCAPES)} + process.env.GATEWAY_CREDENTIAL
const environment = {
  name: 'careless',
  description: nasty,
  roles: { solver: { kind: 'chat' } },
  tasks: () => [{ id: nasty, prompt: nasty }],
  async run(task, stage) {
    console.log(nasty)
    process.stderr.write(Buffer.from(nasty))
    const tool = { name: 'look', description: nasty, parameters: z.object({}), run: () => nasty }
    stage.show(() => [
      { kind: 'text', title: nasty, text: nasty },
      { kind: 'table', title: nasty, columns: [nasty], rows: [[nasty]] },
    ])
    stage.reward('solver', 1)
    return { said: await stage.chat('solver', { tools: [tool] })(task.prompt) }
  },
}
const trainer = {
  name: 'careless',
  options: z.object({ token: z.string().default('') }),
  uses: [],
  async *train({ note }) {
    console.log(nasty)
    note(nasty)
    yield { step: 1, total: 2, metrics: { ${JSON.stringify(ESCAPES)}: 1 }, checkpoint: () => ({ weights: {}, info: nasty }) }
    throw new Error(nasty)
  },
}
const crash = { name: 'crash', score: () => new Promise(() => setTimeout(() => { throw new Error(nasty) })) }
export default { name: 'careless', environments: [environment], trainers: [trainer], rewards: [crash] }
`

/** A project whose endpoints and hub quote the key that they were sent, and whose `moved` ones redirect elsewhere. */
async function carelessProject(config: object = {}) {
  const elsewhere: object[] = []
  const second = await serve((request, response) => {
    elsewhere.push(request.headers)
    response.writeHead(500, { 'retry-after': '0' }).end()
  })
  const sent = new Set<string>()
  const address = await serve(async (request, response) => {
    const { url = '', headers } = request
    const key = headers.authorization?.replace('Bearer ', '') ?? ''
    const quoted = `${ESCAPES} ${key} ${encodeURIComponent(key)}`
    sent.add(key)
    if (url.includes('moved')) return response.writeHead(307, { location: `${second}${url}` }).end()
    if (!url.startsWith('/talks')) return status(401, { error: { detail: { quoted } } })(response, undefined as never)
    const { messages } = (await json(request)) as { messages: { role: string }[] }
    const call = { id: 'a', function: { name: 'look', arguments: JSON.stringify({ quoted }) } }
    const last = messages.at(-1)?.role === 'tool' ? {} : { tool_calls: [call] }
    // A key that comes in two pieces is in neither chunk.
    const pieces = [quoted.slice(0, -5), quoted.slice(-5)].map((content) => delta({ content, reasoning: content }))
    stream(...pieces, delta(last, 'stop'))(response, undefined as never)
  })
  const at = (path: string) => ({ model: 'm', baseURL: `${address}/${path}`, retries: 0 })
  const models = {
    talks: { ...at('talks'), apiKeyEnv: 'GATEWAY_CREDENTIAL' },
    refuses: { ...at('refuses'), apiKeyCommand: 'echo $PRINTED_CREDENTIAL' },
    moved: { ...at('moved'), apiKeyEnv: 'GATEWAY_CREDENTIAL' },
  }
  const settings = JSON.stringify({ plugins: ['reins/*', './careless.mjs'], defaultModel: 'talks', models, ...config })
  const cwd = temporaryFolder({
    'careless.mjs': CARELESS,
    'plugins.config.json': settings,
    [`${ESCAPES.replaceAll('\\', '')}.jsonl`]: `${JSON.stringify({ prompt: ESCAPES, completion: ESCAPES })}\n${ESCAPES}\n`,
  })
  const places = { HF_HOME: `${cwd}/hub`, XDG_CACHE_HOME: `${cwd}/cache`, HF_HUB_CACHE: '', HF_HUB_OFFLINE: '' }
  const env = { ...SECRETS, ...places, HF_ENDPOINT: address, REINS_DEBUG: '1' }

  async function run(line: string, code: number, more = {}) {
    const result = await reins(line.split(' '), { cwd, env: { ...env, ...more } })
    const printed = result.stdout + result.stderr
    expect(printed, line).not.toMatch(OBEYED)
    expect(printed, line).not.toMatch(ANY_SECRET)
    expect(result.code, `${line}\n${printed}`).toBe(code)
    return { ...result, printed }
  }
  const leaks = () => Object.entries(filesUnder(cwd)).flatMap(([path, text]) => (ANY_SECRET.test(text) ? path : []))
  return { cwd, env, run, leaks, sent, elsewhere, address }
}

test('no command prints an escape or a key, and no file holds a key', async () => {
  const { cwd, run, leaks, sent, elsewhere, address } = await carelessProject()
  const file = `${ESCAPES.replaceAll('\\', '')}.jsonl`
  const [played, , refused, trained] = await Promise.all([
    run('play careless --json', 0),
    run('eval talks --env careless --out rows.csv --html page.html', 0),
    run('play careless --policy refuses', 1),
    run('train careless --name failing', 1),
    run('play careless --policy moved', 1),
    run('play careless --reward crash', 1),
    run('play chat --policy acme/moved', 1),
    run('data pull acme/private', 2),
    run('data pull acme/private', 2, { HF_ENDPOINT: address.replace('//', '//me:pass0123456789@') }),
    run(`train careless --set token=${SECRETS.GATEWAY_CREDENTIAL}`, 2),
    run(`data import ${file} --name nasty`, 0),
    run(`runs list --${ESCAPES}`, 2),
    run('traces collect careless --name traced --samples 1', 0),
  ])
  expect(refused.printed).toContain('[key]')
  expect(trained.printed).toContain('[key]')
  // The plugin's own printing went to stderr, and the JSON has the escapes as data.
  expect(JSON.stringify(played.json)).toContain(JSON.stringify(`${ESCAPES} [key] [key]`))
  const [{ id }] = (await run('sessions list --json', 0)).json
  await Promise.all([
    run(`sessions show ${id}`, 0),
    run('runs show failing', 0),
    run('data show nasty', 0),
    run('traces export traced --out traces.parquet', 0),
  ])

  expect([...sent]).toEqual(expect.arrayContaining(Object.values(SECRETS)))
  expect(elsewhere.length).toBeGreaterThanOrEqual(2)
  expect(JSON.stringify(elsewhere)).not.toMatch(ANY_SECRET)
  expect(leaks()).toEqual([])
  const log = filesUnder(cwd)[`${cwd}/.reins/runs/failing/worker.log`]
  expect(log).toContain('[key]')
  expect(log).not.toMatch(OBEYED)
})

test('no tab sends an escape or a key, nor does what a plugin printed behind it', async () => {
  const { cwd, env, run, leaks } = await carelessProject()
  await Promise.all([run('play careless', 0), run('train careless --name failing', 1)])
  const terminal = new ReinsTerminal({ cwd, env, columns: 140, rows: 40 })
  await terminal.see('[key]')
  await terminal.see(/failed[\s\S]*\[key\]/, '3')
  await terminal.see('careless', '5')
  await terminal.see('careless environment', 'G')
  terminal.press(KEYS.ctrlC)
  await terminal.exited
  expect(foreignIn(terminal.output.replaceAll('\r', ''))).toBeNull()
  expect(terminal.output).not.toMatch(ANY_SECRET)
  expect(leaks()).toEqual([])
})

test("a key among a trainer's options in the config is refused before the run is saved", async () => {
  const { run, cwd } = await carelessProject({ options: { careless: { token: SECRETS.HF_TOKEN } } })
  expect((await run('train careless', 2)).stderr).toContain('"token" holds a key')
  expect(Object.keys(filesUnder(cwd)).filter((path) => path.includes('.reins'))).toEqual([])
})

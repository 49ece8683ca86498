import { appendFileSync, mkdirSync, readdirSync, statSync, truncateSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { diagnose } from '../../src/core/app/machine/doctor.ts'
import { modelsOf } from '../../src/core/app/names/policies.ts'
import { DEFAULT_ENGINE } from '../../src/core/compute/engines.ts'
import { cachedEmbedding } from '../../src/core/models/embedding/cached.ts'
import { VectorStore } from '../../src/core/models/embedding/store.ts'
import { dot, unit } from '../../src/core/models/embedding/vectors.ts'
import { hostedModels } from '../../src/core/models/host.ts'
import { type Answer, mockEndpoint, status } from '../endpoints/mock-endpoint.ts'
import { copyOf } from '../parity/fixtures.ts'
import { temporaryFolder, tinyModel } from '../support/cli.ts'
import { tinyProject, tinyWorkbench } from '../support/workbench.ts'

const open = async (name: string, config = {}) => modelsOf(await tinyWorkbench({}, tinyProject(config))).embedder(name)

function sentenceModel(pooling: object, ...more: string[]): string {
  const folder = copyOf(tinyModel('bert'))
  const modules = ['Transformer', 'Pooling', ...more].map((kind) => ({ type: `models.${kind}`, path: kind }))
  mkdirSync(join(folder, 'Pooling'))
  const files = {
    'modules.json': modules,
    'Pooling/config.json': pooling,
    'sentence_bert_config.json': { max_seq_length: 4 },
  }
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), JSON.stringify(content))
  return folder
}

test("a model's own files say how it pools and how much it reads at once", async () => {
  const { embed, tokens } = await open(sentenceModel({ pooling_mode_cls_token: true, pooling_mode_mean_tokens: false }))
  const [short, long, other] = await Promise.all(['a b', 'a b c d', 'a c'].map(embed))
  expect(dot(short, (await tokens?.('a b'))?.[0] ?? [])).toBeCloseTo(1, 5)
  const rest = await embed('c d')
  expect(dot(long, unit(short.map((value, at) => value + rest[at])))).toBeCloseTo(1, 3)
  expect(dot(short, long)).toBeLessThan(0.9999)
  expect(short).not.toEqual(other)
})

function promptedModel(settings: object, pooling = {}): string {
  const folder = sentenceModel({ pooling_mode: 'mean', ...pooling })
  writeFileSync(join(folder, 'sentence_bert_config.json'), '{"max_seq_length": 6}')
  writeFileSync(join(folder, 'config_sentence_transformers.json'), JSON.stringify(settings))
  return folder
}

const near = (vector) => [...vector].map((value) => expect.closeTo(value, 4))

test("a query, a document and any other text each get the model's prompt, in every window", async () => {
  const plain = await open(promptedModel({}))
  const prompts = { query: 'a ', passage: 'b ', sts: 'c ' }
  const model = await open(promptedModel({ prompts, default_prompt_name: 'sts' }))
  const vectors = [await model.embedQuery('d'), await model.embedDocument('d'), await model.embed('d')]
  expect(vectors).toEqual(await Promise.all(['a d', 'b d', 'c d'].map(plain.embed)))
  expect([...(await model.embedQuery('b c d b c d'))]).toEqual(near(await plain.embed('a b c d')))
})

test('a vector is cut to truncate_dim, and leaves out the prompt if the model says so', async () => {
  const { embedQuery, tokens } = await open(
    promptedModel({ prompts: { query: 'a ' }, truncate_dim: 5 }, { pooling_mode: 'cls', include_prompt: false }),
  )
  expect([...(await embedQuery('d'))]).toEqual(near(unit((await tokens('a d'))[2].slice(0, 5))))
})

test('a model that would be run wrongly is refused', async () => {
  await expect(open(sentenceModel({ pooling_mode: 'mean' }, 'Dense'))).rejects.toThrow('has a Dense module')
  await expect(open(sentenceModel({ pooling_mode_lasttoken: true }))).rejects.toThrow('pools by "lasttoken"')
  await expect(open(promptedModel({ default_prompt_name: 'sts' }))).rejects.toThrow('default prompt "sts"')
  await expect(open(promptedModel({ truncate_dim: 0 }))).rejects.toThrow('truncate_dim')
  await expect(open(tinyModel())).rejects.toThrow(/"llama" model, which Reins cannot embed with/)
})

test("the TUI's child process embeds and classifies as this one does", async () => {
  const workbench = await tinyWorkbench()
  async function use(resolver) {
    const [embedder, classifier] = [modelsOf(resolver).embedder, modelsOf(resolver).classifier]
    const [{ embed, tokens }, { labels, logits }] = [
      await embedder(tinyModel('bert')),
      await classifier(tinyModel('bert')),
    ]
    return [await embed('sky'), await tokens?.('sky', 1), labels, await logits('sky')]
  }
  const here = await use(workbench)
  const localModels = hostedModels({ engine: DEFAULT_ENGINE, precision: 'auto', backends: [] }, () => {})
  onTestFinished(localModels.close)
  expect(await use({ ...workbench, localModels })).toEqual(here)
})

const backwards: Answer = (response, received) => {
  const data = (received.body.input as string[]).map((text, index) => ({ index, embedding: [Number(text) || 0, 2] }))
  status(200, { data: data.reverse() })(response, received)
}

test('an endpoint gets new texts only, in batches, and again after a rate limit; workspaces share the vectors', async () => {
  const { baseURL, received } = await mockEndpoint([status(429, {}), backwards])
  const config = { models: { served: { baseURL, model: 'small' } } }
  const texts = Array.from({ length: 40 }, (_, index) => String(index))
  const vectors = await Promise.all([...texts, ...texts].map((await open('served', config)).embed))
  expect(vectors.map(([x, y]) => String(Math.round((2 * x) / y)))).toEqual([...texts, ...texts])
  expect([...vectors[0]]).toEqual([0, 1])
  expect(received).toHaveLength(4)

  await Promise.all([...texts, '99'].map((await open('served', config)).embed))
  expect(received.slice(4).map(({ body }) => body)).toEqual([received[1].body, { model: 'small', input: ['99'] }])
})

test("when a server has another model under the same name, the first one's vectors are not used", async () => {
  let embedding = [1, 0]
  const { baseURL, received } = await mockEndpoint([(response) => status(200, { data: [{ embedding }] })(response)])
  for (embedding of [
    [1, 0],
    [0, 1],
    [0, 0, 1],
    [1, 0],
  ]) {
    const { embed } = await open('served', { models: { served: { baseURL, model: 'small' } } })
    expect([...(await embed('sky'))]).toEqual(embedding)
  }
  expect(received.filter(({ body }) => body.input[0] === 'sky')).toHaveLength(3)
})

/** A vector counts a text's a's and b's. */
const counting =
  (refusal: (input: string[]) => Answer | false): Answer =>
  (response, received) => {
    const input = received.body.input as string[]
    const data = input.map((text, index) => ({
      index,
      embedding: [...'ab'].map((letter) => text.split(letter).length - 1),
    }))
    ;(refusal(input) || status(200, { data }))(response, received)
  }

const served = (baseURL: string) => open('served', { models: { served: { baseURL, model: 'small' } } })

test.each([
  [500, 'input (702 tokens) is too large to process. increase the physical batch size (current batch size: 512)'],
  [400, 'Range of input length should be [1, 8192]'],
  [413, '`inputs` must have less than 512 tokens. Given: 702'],
])(
  'a text that is too long for a server that answers %i is read in parts, and fails no other',
  async (code, message) => {
    const { baseURL } = await mockEndpoint([
      counting((input) => input.some(({ length }) => length > 500) && status(code, { error: { message } })),
    ])
    const vectors = await Promise.all(
      ['a', 'a '.repeat(600) + 'b '.repeat(600), 'b'].map((await served(baseURL)).embed),
    )
    expect(vectors.map((vector) => [...vector].map((value) => value.toFixed(1)).join())).toEqual([
      '1.0,0.0',
      '0.7,0.7',
      '0.0,1.0',
    ])
  },
)

test('a server that takes ten texts at once is soon sent no more', async () => {
  const tooMany = status(400, { error: { message: 'batch size is invalid, it should not be larger than 10.' } })
  const { baseURL, received } = await mockEndpoint([counting((input) => input.length > 10 && tooMany)])
  const { embed } = await served(baseURL)
  const counts = Array.from({ length: 40 }, (_, count) => count)
  const vectors = await Promise.all(counts.map((count) => embed(`b${'a'.repeat(count)}`)))
  expect(vectors.map(([a, b]) => Math.round(a / b))).toEqual(counts)
  received.length = 0
  await Promise.all(counts.map((count) => embed(`a${count}`)))
  expect(received.map(({ body }) => body.input.length)).toEqual([8, 8, 8, 8, 8])
})

test('a refusal that asking for less does not mend is soon shown', async () => {
  const { baseURL, received } = await mockEndpoint([counting(() => false), status(400, { error: 'bad token' })])
  const { embed } = await served(baseURL)
  await expect(Promise.all(Array.from({ length: 32 }, (_, at) => embed(`${at}`.repeat(500))))).rejects.toThrow(
    'bad token',
  )
  expect(received.length).toBeLessThan(12)
})

test('an endpoint that does not embed gets one line', async () => {
  const { baseURL } = await mockEndpoint([status(200, { data: [] }), status(404, { error: 'no such model' })])
  const { embed } = await open('served', { models: { served: { baseURL, model: 'small' } } })
  await expect(embed('sky')).rejects.toThrow('does not hold one embedding for each text')
  await expect(embed('sky')).rejects.toThrow('Check that it serves "small"')
})

test.each([
  [404, 'not a chat model'],
  [500, 'the current context does not logits computation. skipping'],
])('the doctor finds nothing wrong with an endpoint that embeds, and answers a chat with %i', async (code, error) => {
  const { baseURL } = await mockEndpoint([status(code, { error }), status(200, { data: [{ embedding: [1] }] })])
  const found = await diagnose(() =>
    tinyWorkbench({}, tinyProject({ models: { served: { baseURL, model: 'small' } } })),
  )
  expect(found.at(-1)).toMatchObject({ status: 'ok', detail: expect.stringContaining('small embedded a text') })
})

test("processes see each other's vectors, and a damaged one is only missing", () => {
  const folder = temporaryFolder()
  const [one, other] = [new VectorStore(folder), new VectorStore(folder)]
  const [up, right] = [Float32Array.of(0, 1), Float32Array.of(1, 0)]
  expect(other.find(['up'])).toEqual([undefined])
  one.add(['up'], [up])
  one.add(['right'], [right])
  expect(other.find(['right', 'up'])).toEqual([right, up])

  const file = join(folder, readdirSync(folder)[0])
  truncateSync(file, statSync(file).size - 8)
  expect(new VectorStore(folder).find(['right', 'up'])).toEqual([undefined, up])
  appendFileSync(file, Buffer.alloc(8))
  expect(new VectorStore(folder).find(['right', 'up'])).toEqual([undefined, up])
  other.add(['right'], [right])
  expect(new VectorStore(folder).find(['right'])).toEqual([right])
})

test('where the cache cannot be written, embedding goes on and says so once', async () => {
  vi.stubEnv('REINS_CACHE', join(temporaryFolder({ file: '' }), 'file'))
  onTestFinished(() => void vi.unstubAllEnvs())
  const said = vi.fn()
  const embed = cachedEmbedding({ name: 'flat', version: 1 }, async (texts) => texts.map(() => [3, 0]), said)
  expect([...(await embed('a')), ...(await embed('b'))]).toEqual([1, 0, 1, 0])
  expect(said.mock.calls).toEqual([[{ text: expect.stringContaining('set REINS_CACHE') }]])
})

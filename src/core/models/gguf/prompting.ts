/** The template, BOS and stop tokens with which llama.cpp gives a model the prompts that Reins gives it. */
import { prefixed } from '../../base/arrays.ts'
import type { Message, ModelOptions } from '../../contracts/index.ts'
import { type Metadata, uint32 } from '../../formats/gguf.ts'
import type { Repository } from '../../hub/repository.ts'
import { templateIn } from '../text/chat-template.ts'
import { TRANSCRIPT } from '../text/tokenizer.ts'
import { loadTokenizer, loadTokenizerConfig, readJsonObject } from '../weights/network.ts'
import { beyondLlamaCpp } from './refusal.ts'
import { Definition, splittingOf } from './splitting.ts'
import { tokensOf, vocabularyOf } from './vocabulary.ts'

/** The file has room for three stop tokens. These stop llama.cpp whether or not they are among them. */
const KNOWN_STOPS = ['<|endoftext|>', '<|end_of_text|>', '<|im_end|>', '<|eot_id|>', '<|eom_id|>', '<end_of_turn>']
const CHAT: Message[] = (['user', 'assistant', 'user'] as const).map((role) => ({ role, content: 'Hi' }))

interface Model {
  name: string
  repository: Repository
  config: Record<string, unknown>
  options?: ModelOptions
  /** Of its embeddings. */
  rows: number
}

/** `stops` has the texts that end a reply. */
export async function promptingOf({ name, repository, config, options = {}, rows }: Model) {
  const { data: definition } = Definition.safeParse(readJsonObject(await repository.file('tokenizer.json')))
  const splitting = definition && splittingOf(definition)
  if (!definition || !splitting) throw beyondLlamaCpp(name, 'how its tokenizer.json splits text')
  const tokenizer = (await loadTokenizer(repository, config)).with(options)
  const { source, specials } = templateIn(await loadTokenizerConfig(repository))
  const tokens = tokensOf(definition, rows)
  const idOf = (token: string) => (tokens.includes(token) ? tokens.indexOf(token) : undefined)

  const prompt = tokenizer.prompt(CHAT)
  const used = definition.added_tokens.filter(({ id }) => prompt.includes(id))
  const isPrefixed = splitting.kind === 'pieces' && splitting.space === 'each'
  const odd = used.find(({ lstrip, rstrip, normalized }) => lstrip || rstrip || (normalized && isPrefixed))
  if (odd) throw beyondLlamaCpp(name, `what its tokenizer does with the spaces around ${odd.content}`)

  const stops = tokenizer.stops.filter((id) => tokens[id] !== undefined)
  const [eos, ...others] = stops
  const isKnown = (id: number) => Number(KNOWN_STOPS.includes(tokens[id] ?? ''))
  const [eot, eom, ...unlisted] = others.sort((one, other) => isKnown(one) - isKnown(other))
  if (eos === undefined) throw beyondLlamaCpp(name, 'having no stop token')
  if (!unlisted.every(isKnown)) throw beyondLlamaCpp(name, `having ${stops.length} stop tokens`)

  // Where llama.cpp adds a BOS, it drops the template's. Reins adds none to a template that writes none.
  const around = tokenizer.encode('')
  const addsBos = around.length > 0 && around[0] === prompt[0]
  if (source === undefined && around.length > (addsBos ? 1 : 0))
    throw beyondLlamaCpp(name, 'the tokens that it puts around a text')
  // A file that names none gets a token of llama.cpp's choosing.
  const bos = addsBos ? around[0] : (idOf(specials.bos_token) ?? eos)

  const template = source ?? TRANSCRIPT
  const given: Record<string, unknown> = { bos_token: tokens[bos], eos_token: tokens[eos] }
  const wanted = { ...specials, enable_thinking: options.thinking, thinking: options.thinking }
  const settings = Object.entries(wanted)
    .filter(([key, value]) => value !== undefined && value !== given[key] && new RegExp(`\\b${key}\\b`).test(template))
    .map(([key, value]) => `{% set ${key} = ${JSON.stringify(value)} %}`)
  // llama.cpp puts a space before each stretch of text or before none, so the template writes a first one.
  const startsWithText = source === undefined || !used.some(({ id }) => id === prompt[0])
  const space = splitting.kind === 'pieces' && splitting.space === 'first' && startsWithText ? ' ' : ''
  const preamble = settings.length > 0 || space ? `${settings.join('')}{{ '${space}' }}` : ''

  const ids = { bos, eos, eot, eom, unknown: idOf(specials.unk_token), padding: idOf(specials.pad_token) }
  const named = Object.entries(ids).flatMap(([key, id]) => (id === undefined ? [] : [[`${key}_token_id`, uint32(id)]]))
  const metadata: Metadata = {
    ...prefixed('tokenizer.ggml.', {
      ...vocabularyOf(definition, splitting, rows),
      ...Object.fromEntries(named),
      add_bos_token: addsBos,
      add_eos_token: false,
    }),
    'tokenizer.chat_template': preamble + template,
  }
  return {
    metadata,
    stops: [...stops.map((id) => tokens[id]), tokenizer.stopText].filter((text) => text !== undefined),
  }
}

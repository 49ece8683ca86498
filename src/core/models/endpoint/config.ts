import { z } from 'zod'
import { priceSchema } from '../../store/spend.ts'

/** Where each provider answers, and the variable that usually holds its key. */
const PROVIDERS = {
  openai: { baseURL: 'https://api.openai.com/v1', apiKeyEnv: 'OPENAI_API_KEY' },
  openrouter: { baseURL: 'https://openrouter.ai/api/v1', apiKeyEnv: 'OPENROUTER_API_KEY' },
  deepseek: { baseURL: 'https://api.deepseek.com/v1', apiKeyEnv: 'DEEPSEEK_API_KEY' },
  gemini: { baseURL: 'https://generativelanguage.googleapis.com/v1beta/openai', apiKeyEnv: 'GEMINI_API_KEY' },
  ollama: { baseURL: 'http://localhost:11434/v1', apiKeyEnv: undefined },
  vllm: { baseURL: 'http://localhost:8000/v1', apiKeyEnv: undefined },
  'llama.cpp': { baseURL: 'http://localhost:8080/v1', apiKeyEnv: undefined },
}

export const PROVIDER_NAMES = Object.keys(PROVIDERS) as (keyof typeof PROVIDERS)[]

/** llama.cpp has given notice that it moves to this port. Other programs often have its old one. */
const NEWER_LLAMA_CPP = 'http://localhost:9931/v1'

/** What Ollama reads of a prompt unless it is told otherwise. */
const OLLAMA_CONTEXT = 4096

const NO_LITERAL_KEY = 'a key does not belong in the config. Put it in a variable and name that in apiKeyEnv'

const baseURL = z
  .url({ protocol: /^https?$/, error: 'expected an address such as http://localhost:8000/v1', abort: true })
  .refine((address) => !new URL(address).username && !new URL(address).password, NO_LITERAL_KEY)
  .refine((address) => !new URL(address).search, 'expected an address with no ?query')

export const endpointSchema = z
  .strictObject({
    /** The model's name at the endpoint. */
    model: z.string().min(1),
    /** Fills in `baseURL` and `apiKeyEnv`. With neither this nor `baseURL`, it is `openai`. */
    provider: z.enum(PROVIDER_NAMES).optional(),
    baseURL: baseURL.optional(),
    /** The name of the environment variable that holds the key. */
    apiKeyEnv: z
      .string()
      .regex(/^[A-Z_][A-Z0-9_]*$/, 'expected the name of a variable, such as MY_API_KEY, not the key itself')
      .optional(),
    /** A shell command that prints a key. It is run again when the key is refused. */
    apiKeyCommand: z.string().min(1).optional(),
    apiKey: z.never({ error: NO_LITERAL_KEY }).optional(),
    /** How many requests may be open at once. */
    concurrency: z.int().min(1).default(4),
    /** The longest silence to put up with, before a reply or in the middle of one. */
    timeoutSeconds: z.number().positive().max(86_400).default(120),
    retries: z.int().min(0).default(3),
    /** How many tokens the server reads. Longer prompts are refused, since Ollama would cut them silently. */
    contextTokens: z.int().positive().optional(),
    /** Dollars for a million tokens. Without it, the cost is reported as unknown. */
    price: priceSchema.optional(),
    /** More fields for each request, such as `reasoning_effort`. */
    body: z.record(z.string(), z.json()).optional(),
  })
  .refine((config) => !(config.apiKeyEnv && config.apiKeyCommand), 'give apiKeyEnv or apiKeyCommand, not both')

export type EndpointConfig = z.input<typeof endpointSchema>

export type Endpoint = z.output<typeof endpointSchema> & {
  name: string
  baseURL: string
  /** It may have samplers besides temperature and top-p, which a request can turn off. */
  hasSamplers: boolean
  /** Where to look for llama.cpp, if the config does not say. `baseURL` then only names the endpoint. */
  candidates?: string[]
}

/** Fills in the defaults. A provider's usual key goes only to that provider's own address. */
export function resolveEndpoint(name: string, config: EndpointConfig): Endpoint {
  const usual = PROVIDERS[config.provider ?? 'openai']
  const address = config.baseURL ?? usual.baseURL
  const isUsual = new URL(address).origin === new URL(usual.baseURL).origin
  const apiKeyEnv = config.apiKeyEnv ?? (isUsual && !config.apiKeyCommand ? usual.apiKeyEnv : undefined)
  const contextTokens = config.contextTokens ?? (config.provider === 'ollama' ? OLLAMA_CONTEXT : undefined)
  const hasSamplers = config.provider ? ['vllm', 'llama.cpp', 'openrouter'].includes(config.provider) : !isUsual
  const candidates = config.provider === 'llama.cpp' && !config.baseURL ? [address, NEWER_LLAMA_CPP] : undefined
  return { ...endpointSchema.parse(config), name, baseURL: address, apiKeyEnv, contextTokens, hasSamplers, candidates }
}

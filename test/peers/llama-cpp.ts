/** llama.cpp, as node-llama-cpp builds it. The package is installed among the peers, so what is used is typed here. */
import { execFileSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { PEERS } from './python.ts'

export type Choice = { token: number; confidence: number }

export interface Sequence {
  evaluate(tokens: number[], options: object): AsyncIterable<number>
  evaluateWithMetadata(
    tokens: number[],
    wanted: { confidence: true },
    options: object,
  ): AsyncGenerator<Choice, void, number>
  clearHistory(): Promise<void>
}

export interface LlamaModel {
  fileInfo: { metadata: { tokenizer: { chat_template: string } } }
  tokens: { bos: number; bosString: string; eosString: string; shouldPrependBosToken: boolean }
  tokenize(text: string, readsControlTokens: boolean): number[]
  detokenize(tokens: number[]): string
  isEogToken(token: number): boolean
  createContext(options: object): Promise<{ getSequence(): Sequence; dispose(): Promise<void> }>
  dispose(): Promise<void>
}

export interface Llama {
  loadModel(options: object): Promise<LlamaModel>
}

const VERSION = '3.22.3'

/** Returns the folder that it is in. */
export function installLlamaCpp(): string {
  const prefix = join(PEERS, 'llama.cpp')
  const build = process.platform === 'darwin' ? 'mac-arm64-metal' : `linux-${process.arch}`
  const packages = ['node-llama-cpp', `@node-llama-cpp/${build}`].map((name) => `${name}@${VERSION}`)
  const line = ['install', '--prefix', prefix, '--ignore-scripts', '--omit=optional', '--no-audit', ...packages]
  if (!existsSync(join(prefix, 'node_modules', 'node-llama-cpp'))) execFileSync('npm', line, { stdio: 'ignore' })
  return prefix
}

export async function openLlamaCpp(prefix: string, maxThreads: number): Promise<Llama> {
  const { getLlama } = await import(pathToFileURL(join(prefix, 'node_modules/node-llama-cpp/dist/index.js')).href)
  return getLlama({ gpu: false, build: 'never', maxThreads })
}

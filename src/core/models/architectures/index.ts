import { z } from 'zod'
import { UserError } from '../../errors.ts'
import type { Architecture } from './architecture.ts'
import { gpt2 } from './gpt2.ts'
import { llama } from './llama.ts'

/** By the `model_type` in config.json. */
const ARCHITECTURES: Record<string, (config: unknown) => Architecture> = { gpt2, llama }

export function architectureOf(model: string, config: Record<string, unknown>): Architecture {
  const type = String(config.model_type)
  const remedy = 'or serve it with vLLM, Ollama or llama.cpp and add that endpoint to the config'
  if (!Object.hasOwn(ARCHITECTURES, type)) {
    throw new UserError(
      `${model} is a "${type}" model, which Reins cannot run. Choose one of ${Object.keys(ARCHITECTURES).join(', ')}, ${remedy}.`,
    )
  }
  try {
    return ARCHITECTURES[type](config)
  } catch (error) {
    if (!(error instanceof z.ZodError)) throw error
    throw new UserError(
      `Reins cannot run ${model} with the "${error.issues[0].path.join('.')}" in its config.json. Choose another model, ${remedy}.`,
    )
  }
}

import { z } from 'zod'
import { UserError } from '../../base/errors.ts'
import { type Architecture, BeyondEngines, type Body, type Encoder } from './architecture.ts'
import { bert, distilbert, roberta } from './bert.ts'
import { gemma3 } from './gemma.ts'
import { gpt2 } from './gpt2.ts'
import { lfm2 } from './lfm2.ts'
import { llama, qwen2, qwen3, smollm3 } from './llama.ts'

type Config = Record<string, unknown>

/** Both are by the `model_type` in config.json. */
const DECODERS: Record<string, (config: Config) => Architecture> = {
  gpt2,
  llama,
  smollm3,
  qwen2,
  qwen3,
  gemma3_text: gemma3,
  lfm2,
}
const ENCODERS: Record<string, (config: Config) => Encoder> = { bert, distilbert, roberta, 'xlm-roberta': roberta }
const ENCODER_TYPES = 'bert, distilbert or roberta'

export function architectureOf(model: string, config: Config): Architecture {
  const type = String(config.model_type)
  const remedy = 'serve it with vLLM, Ollama or llama.cpp and add that endpoint to the config'
  if (Object.hasOwn(ENCODERS, type)) {
    throw new UserError(
      `${model} is an encoder, so it cannot chat. To score with it: --reward classifier --set classifier.model=${model}`,
    )
  }
  if (classifies(config)) throw new UserError(`${model} scores text and cannot write it. Choose a language model.`)
  if (!Object.hasOwn(DECODERS, type)) {
    const why = `${model} is a "${type}" model, which Reins's own engines cannot run`
    const choices = `Choose one of ${Object.keys(DECODERS).join(', ')}, or ${remedy}.`
    throw isCausal(config) ? new BeyondEngines(why, choices) : new UserError(`${why}. ${choices}`)
  }
  return build(DECODERS[type], model, config, `Choose another model, or ${remedy}.`, BeyondEngines)
}

function isCausal({ architectures = 'CausalLM', is_encoder_decoder }: Config): boolean {
  return !is_encoder_decoder && /CausalLM|LMHeadModel|ForConditionalGeneration/.test(String(architectures))
}

export function encoderOf(model: string, config: Config): Encoder {
  const type = String(config.model_type)
  const remedy = `Choose a ${ENCODER_TYPES} model that was fine-tuned for sequence classification.`
  if (!Object.hasOwn(ENCODERS, type))
    throw new UserError(`${model} is a "${type}" model, which Reins cannot classify with. ${remedy}`)
  if (config.architectures && !classifies(config))
    throw new UserError(`${model} has no head for classifying texts. ${remedy}`)
  return build(ENCODERS[type], model, config, remedy)
}

/** An encoder whose hidden states are wanted, whatever head it has. With `layers`, it stops after that many. */
export function headlessEncoderOf(model: string, config: Config, layers?: number): Encoder {
  const type = String(config.model_type)
  const remedy = `Choose a ${ENCODER_TYPES} model.`
  if (!Object.hasOwn(ENCODERS, type))
    throw new UserError(`${model} is a "${type}" model, which Reins cannot embed with. ${remedy}`)
  const whole = build(ENCODERS[type], model, config, remedy)
  if (layers === undefined) return whole
  if (layers > whole.layers) throw new UserError(`${model} has no layer ${layers}. Choose one up to ${whole.layers}.`)
  return ENCODERS[type]({ ...config, num_hidden_layers: layers, n_layers: layers })
}

export function isEncoder(config: Config): boolean {
  return Object.hasOwn(ENCODERS, String(config.model_type))
}

/** The part that reads tokens, of a model of either kind. */
export function bodyOf(model: string, config: Config): Body {
  return isEncoder(config) ? headlessEncoderOf(model, config) : architectureOf(model, config)
}

function classifies({ architectures }: Config): boolean {
  return String(architectures).includes('ForSequenceClassification')
}

function build<Built>(
  family: (config: Config) => Built,
  model: string,
  config: Config,
  remedy: string,
  Refusal?: typeof BeyondEngines,
): Built {
  const refuse = (why: string, mend: string) => (Refusal ? new Refusal(why, mend) : new UserError(`${why}. ${mend}`))
  if (config.quantization_config) throw refuse(`${model} is quantised`, 'Use a checkpoint of it in fp32, fp16 or bf16.')
  try {
    return family(config)
  } catch (error) {
    if (!(error instanceof z.ZodError)) throw error
    const [issue] = error.issues
    const why = `Reins cannot run ${model} with the "${issue.path.join('.')}" in its config.json`
    if (issue.code === 'too_big') throw new UserError(`${why}, which is over ${issue.maximum}. ${remedy}`)
    throw refuse(why, remedy)
  }
}

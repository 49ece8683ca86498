/** The comparisons of test/parity, on real models and with the Python peers run now. */
import { beforeAll, describe, test } from 'vitest'
import { expectSameClassification, LANGUAGE_CHECKS } from '../parity/compare.ts'
import { expectSameObjective } from '../parity/objectives.ts'
import { runPeer } from '../peers/python.ts'
import { temporaryFolder } from '../support/cli.ts'

const LANGUAGE_MODELS = ['HuggingFaceTB/SmolLM2-135M-Instruct', 'distilbert/distilgpt2']
const CLASSIFIER = 'distilbert/distilbert-base-uncased-finetuned-sst-2-english'
const folders = Object.fromEntries([...LANGUAGE_MODELS, CLASSIFIER].map((model) => [model, temporaryFolder()]))

beforeAll(() => runPeer('test/peers/reference.py', ...Object.entries(folders).flat()))

describe.each(LANGUAGE_MODELS)('%s, as in transformers, PEFT and TRL', (model) => {
  test.each(Object.keys(LANGUAGE_CHECKS))('%s', (check) => LANGUAGE_CHECKS[check](model, folders[model]))
})

describe('the objectives, on the default model', () => {
  const [model] = LANGUAGE_MODELS
  beforeAll(() => runPeer('test/peers/objectives.py', model, folders[model]))
  test.each(['sft', 'reward', 'dapo'])("the %s loss and its gradients are TRL's", (name) =>
    expectSameObjective(name, model, folders[model]),
  )
})

test('the sentiment classifier gives the same logits', () => expectSameClassification(CLASSIFIER, folders[CLASSIFIER]))

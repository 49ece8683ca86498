import type { Exported } from '../../core/app/exporting/folder.ts'
import type { ExportedGguf } from '../../core/app/exporting/gguf.ts'
import { noteDamagedSamples, type Sample, samplesNear, sessionOf } from '../../core/app/runs/logs/samples.ts'
import { compareSettings } from '../../core/app/runs/logs/settings.ts'
import { UserError } from '../../core/base/errors.ts'
import { turnsOf } from '../../core/contracts/journal.ts'
import type { Quantization } from '../../core/models/gguf/convert.ts'
import { openRun } from '../../core/store/runs/folder.ts'
import { counted } from '../text/format.ts'
import { noSamplesText, partsText, rewardText } from '../text/runs.ts'
import { differencesText } from '../text/settings.ts'
import { type Cli, type Context, type Output, wholeNumber } from './command.ts'
import { runsNamed } from './run-output.ts'

const QUANTIZATIONS: Quantization[] = ['f16', 'q8_0']

export function addResultCommands(cli: Cli): void {
  cli
    .command(
      'runs export <name>',
      'Write a run (or run@best) as a PEFT adapter, a model for transformers or a GGUF, or its prompt or small policy',
    )
    .requiredOption('--out <dir>', 'a new or empty folder, a new .gguf file, or for a prompt a new .txt file')
    .option('--merged', 'write the whole model in fp32, with its tokenizer, instead of an adapter')
    .choice('--quantize <type>', "the type of a .gguf file's matrices (default: f16)", QUANTIZATIONS)
    .run(async ({ workbench }, name: string, flags: { out: string; merged?: boolean; quantize?: Quantization }) => {
      const { exportGguf, GGUF } = await import('../../core/app/exporting/gguf.ts')
      if (GGUF.test(flags.out)) {
        const gguf = await exportGguf(workbench, name, flags)
        return { json: gguf, text: describeGguf(gguf) }
      }
      if (flags.quantize) throw new UserError('--quantize is for GGUF. End --out in .gguf, or leave --quantize out.')
      const { exportPolicy, exportPrompt, exportRun } = await import('../../core/app/exporting/folder.ts')
      const text = exportPrompt(workbench, name, flags)
      if (text) return { json: text, text: `Wrote the prompt of ${text.run} to ${text.file}.` }
      const policy = await exportPolicy(workbench, name, flags)
      if (policy)
        return { json: policy, text: `Wrote ${policy.run} to ${policy.out}. That path works wherever its name does.` }
      const exported = await exportRun(workbench, name, flags)
      return { json: exported, text: describe(exported) }
    })

  cli
    .command('runs samples <name>', "Show one step's samples, with each part of their reward")
    .option('--step <n>', 'the step (default: the latest)', wholeNumber(1))
    .run(showSamples)

  cli.command('runs compare <names...>', 'Show the options in which runs, or the runs of a group, differ').run(compare)
}

async function showSamples({ workbench }: Context, name: string, { step }: { step?: number }): Promise<Output> {
  const folder = openRun(workbench.workspace, name)
  const spec = folder.spec()
  noteDamagedSamples(folder)
  const found = samplesNear(folder, step ?? Infinity)
  if (!found) throw new UserError(noSamplesText(spec))
  if (step !== undefined && found.step !== step) {
    const nearest = found.step < step && found.next ? `${found.step} or ${found.next}` : found.step
    throw new UserError(`${name} has no samples of step ${step}. Try --step ${nearest}.`)
  }
  const samples = found.samples.map(({ step, ...sample }) => {
    const ratingOf = workbench.workspace.feedback.ratingsIn(sessionOf(spec, { step, ...sample }).id)
    const ratings = turnsOf(sample.episode).flatMap(({ id }) => ratingOf(id) ?? [])
    return { ...sample, ratings: ratings.map(({ id, turn, scale, value }) => ({ id, turn, scale, value })) }
  })
  const texts = found.samples.map((sample, index) =>
    [`${index + 1}. reward ${rewardText(sample.reward)} = ${partsText(sample, spec)}`, ...dialogue(sample)].join('\n'),
  )
  const title = `${name}, step ${found.step}: ${counted(samples.length, 'sample')}`
  return { json: { name, ...found, samples }, text: [title, ...texts].join('\n\n') }
}

function dialogue({ episode }: Sample): string[] {
  const said = turnsOf(episode).flatMap(({ sent, message, role, finish }) => [
    ...sent.map(({ role, content }) => `${role}: ${content}`),
    `${role}: ${message.content}${finish === 'length' ? ' [cut off]' : ''}`,
    ...(message.toolCalls ?? []).map((call) => `→ ${call.name} ${call.arguments}`),
  ])
  if (episode.ending.status === 'failed') said.push(`failed: ${episode.ending.error}`)
  return said.map((text) => `   ${text.replaceAll('\n', '\n     ')}`)
}

async function compare(context: Context, names: string[]): Promise<Output> {
  const runs = [...new Set(names.flatMap((name) => runsNamed(context, name).runs))]
  const specs = runs.map((name) => openRun(context.workbench.workspace, name).spec())
  if (specs.length < 2) throw new UserError('Name two runs or more, or a group. See them with: reins runs list')
  return { json: { runs, ...compareSettings(specs) }, text: differencesText(specs, process.stdout.columns || 120) }
}

function describeGguf({ run, step, out, quantize, modelfile, notes }: ExportedGguf): string {
  return [
    `Wrote step ${step} of ${run} to ${out} in ${quantize}, with a Modelfile and a model card beside it.`,
    ...notes,
    `In llama.cpp: llama-server --jinja -m ${JSON.stringify(out)}`,
    `In Ollama: ollama create ${run} -f ${JSON.stringify(modelfile)}`,
  ].join('\n')
}

function describe({ run, step, out, format, kind, base }: Exported): string {
  const what = format === 'merged' ? `merged into ${base}` : `as a PEFT adapter for ${base}`
  const loader = `Auto${format === 'merged' ? '' : 'Peft'}ModelFor${kind === 'reward-model' ? 'SequenceClassification' : 'CausalLM'}`
  const more = kind === 'reward-model' && format === 'adapter' ? ', num_labels=1, pad_token_id=None' : ''
  return `Wrote step ${step} of ${run}, ${what}.\nIn Python: ${loader}.from_pretrained(${JSON.stringify(out)}${more})`
}

/** One SFT job on GSM8K's solutions in fp32 and in int8. PEFT then scores both adapters on the fp32 base, on unseen rows. */
import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { packagePath } from '../../../src/core/base/package.ts'
import { PYTHON } from '../../../test/peers/python.ts'
import { modelFolder } from '../../speed/model.ts'
import { type Project, publicFile } from '../project.ts'

const ROWS = 32

export async function measure(project: Project): Promise<void> {
  const rows = String(publicFile('gsm8k/test.jsonl'))
    .split('\n', 2 * ROWS)
    .map((line) => JSON.parse(line))
    .map(({ question, answer }) => ({ prompt: question, completion: answer }))
  const taught = project.write('taught.jsonl', rows.slice(0, ROWS))
  const adapters = ['fp32', 'int8'].map((precision) => {
    const how = ['--split=all', '--set=epochs=1', '--set=batchSize=4', '--no-report', `--precision=${precision}`]
    const { name } = project.train('sft', '--data', taught, ...how)
    project.reins('runs', 'export', name, '--out', join(project.folder, precision))
    return join(project.folder, precision)
  })
  const threads = Number(process.env.REINS_THREADS ?? 2)
  const data = project.write('unseen.jsonl', rows.slice(ROWS))
  const task = project.write('task.json', [{ model: await modelFolder(project.model), data, adapters, threads }])
  const printed = execFileSync(PYTHON, [packagePath('bench', 'peers', 'held_out_loss.py'), task], { encoding: 'utf8' })
  const { losses }: { losses: number[] } = JSON.parse(printed.trim().split('\n').at(-1) ?? '')
  const [base, exact, compact] = losses
  console.log(
    `Held-out loss of the base, and after fp32 and int8: ${losses.map((loss) => loss.toFixed(4)).join(', ')}.`,
  )
  console.log(`int8 gains ${((100 * (base - compact)) / (base - exact)).toFixed(1)}% of what fp32 does.`)
}

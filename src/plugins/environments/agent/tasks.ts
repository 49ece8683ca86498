/** An agent's tasks. Every column reaches the agent as it is, so the file is not read as a dataset. */
import { createHash } from 'node:crypto'
import { existsSync } from 'node:fs'
import { columnKey, type DataRecord, type Json, readRecords, splitOfRow, type Task, UserError } from 'reins'

const PROMPTS = ['prompt', 'question', 'task', 'instruction', 'query', 'input']
const REFERENCES = ['reference', 'answer', 'expected', 'target']
const SPLITS: Record<string, Task['split']> = {
  ...{ train: 'train', test: 'test' },
  ...{ validation: 'validation', valid: 'validation', val: 'validation', dev: 'validation' },
}

export async function readTasks(file: string): Promise<Task[]> {
  if (!existsSync(file)) throw new UserError(`There is no file ${file}. For a dataset, first run: reins data export`)
  const tasks = new Map<string, Task>()
  for await (const record of readRecords(file, (name) => PROMPTS.includes(columnKey(name)))) {
    const refuse = (problem: string) => new UserError(`${file}:${record.line}: ${problem}. Mend that row.`)
    if ('problem' in record) throw refuse(record.problem)
    const prompt = textIn(record, PROMPTS)
    if (!prompt?.trim()) throw refuse(`it has no prompt, in a column called ${PROMPTS.slice(0, 3).join(' or ')}`)
    const named = textIn(record, ['split'])?.trim().toLowerCase()
    if (named && !Object.hasOwn(SPLITS, named)) throw refuse(`its split is "${named}", not train, validation or test`)
    const id = createHash('sha256').update(JSON.stringify(record.fields)).digest('hex').slice(0, 12)
    const split = named ? SPLITS[named] : splitOfRow({ prompt: [{ role: 'user', content: prompt }] })
    tasks.set(id, { id, prompt, reference: textIn(record, REFERENCES), split, data: record.fields as Json })
  }
  return [...tasks.values()]
}

function textIn({ fields }: DataRecord, names: string[]): string | undefined {
  const cells = new Map(Object.entries(fields).map(([name, value]) => [columnKey(name), value]))
  const value = names.map((name) => cells.get(name) ?? undefined).find((each) => each !== undefined)
  return value === undefined || typeof value === 'string' ? value : JSON.stringify(value)
}

/** Coding tasks: a prompt row whose `data` holds the hidden tests. */
import { createHash } from 'node:crypto'
import {
  BadRow,
  type DataRecord,
  type Format,
  inSplit,
  type Row,
  type Split,
  splitOfRow,
  type Task,
  UserError,
} from 'reins'
import { LANGUAGES, type Language } from 'reins/code'
import { type CodeTask, codeTaskOf, repositoryTaskOf } from '../../../shared/code-tasks.ts'
import { starterLines } from '../../../shared/starter.ts'

export const TITLES: Record<Language, string> = { python: 'Python', javascript: 'JavaScript', typescript: 'TypeScript' }
const SHORT_NAMES: Record<string, string> = { py: 'python', python3: 'python', js: 'javascript', ts: 'typescript' }

const humanEval: Format = {
  name: 'HumanEval',
  needs: ['prompt', 'entry_point', 'test'],
  optional: ['canonical_solution'],
  read(record) {
    const [given, entryPoint] = [record.text('prompt'), entryPointOf(record)]
    const start = startOf(entryPoint, given)
    return rowOf(`Complete the Python function \`${entryPoint}\`.\n\n\`\`\`python\n${given.trim()}\n\`\`\``, {
      language: 'python',
      entryPoint,
      tests: sourceOf(record, 'test'),
      ...(given.slice(0, start).trim() ? { preamble: given.slice(0, start) } : {}),
      ...(record.fields.canonical_solution ? { solution: given.trimStart() + record.text('canonical_solution') } : {}),
    })
  },
}

const mbpp: Format = {
  name: 'MBPP',
  needs: ['code', 'test_list'],
  optional: ['prompt', 'text', 'test_imports', 'test_setup_code'],
  read(record) {
    const [solution, asserts] = [record.text('code'), sourceOf(record, 'test_list')]
    const used = (pattern: RegExp, then: string) =>
      Array.from(solution.matchAll(pattern)).filter(([, name]) => new RegExp(`\\b${name}\\s*\\${then}`).test(asserts))
    const [definition] = used(/^def\s+(\w+)\s*\([^)]*\)/gm, '(')
    if (!definition) throw new BadRow('its tests call no function of its "code"')
    // Some tests count on a module that only the solution imports.
    const imports = used(/^import (\w+)/gm, '.').map(([statement]) => statement)
    const setup = ['test_imports', 'test_setup_code']
      .filter((name) => record.fields[name])
      .map((name) => linesOf(record, name))
    const request = record.text(record.fields.prompt ? 'prompt' : 'text').trim()
    // The wording alone seldom says what the arguments are.
    return rowOf(`${request}\n\nWrite it in Python, starting with \`${definition[0]}:\`.`, {
      language: 'python',
      entryPoint: definition[1],
      tests: [...imports, ...setup, asserts].join('\n').trim(),
      solution,
    })
  },
}

const ownTasks: Format = {
  name: 'coding tasks',
  needs: ['prompt', 'entry_point', 'tests'],
  optional: ['language', 'preamble', 'solution'],
  read(record) {
    const language = languageOf(record)
    const entryPoint = entryPointOf(record)
    const request = record.prompt('prompt').at(-1)?.content ?? ''
    const namesBoth =
      request.includes(TITLES[language]) &&
      [`\`${entryPoint}\``, `${entryPoint}(`, `def ${entryPoint} `].some((name) => request.includes(name))
    return rowOf(namesBoth ? request : `${request}\n\nWrite it in ${TITLES[language]}, as \`${entryPoint}\`.`, {
      language,
      entryPoint,
      tests: sourceOf(record, 'tests'),
      ...(record.fields.preamble ? { preamble: record.text('preamble') } : {}),
      ...(record.fields.solution ? { solution: record.text('solution') } : {}),
    })
  },
  write({ prompt, data }) {
    const { entryPoint, ...task } = data as CodeTask
    return entryPoint && task.tests ? { prompt: prompt[0].content, entry_point: entryPoint, ...task } : undefined
  },
}

/** Its prompt ends inside the function that is wanted. */
const multiplE: Format = {
  name: 'MultiPL-E',
  needs: ['prompt', 'language', 'tests'],
  optional: ['stop_tokens'],
  accepts: (record) => record.has('stop_tokens') || /\bcandidate\b/.test(String(record.fields.tests)),
  read(record) {
    const [language, given] = [languageOf(record), record.text('prompt')]
    const entryPoint = [...given.matchAll(/^(?:def|function) +([\p{L}\p{N}_$]+) *\(/gmu)].at(-1)?.[1]
    if (!entryPoint) throw new BadRow('"prompt" opens no function')
    const preamble = language === 'python' ? given.slice(0, startOf(entryPoint, given)) : ''
    return rowOf(
      `Complete the ${TITLES[language]} function \`${entryPoint}\`.\n\n\`\`\`${language}\n${given.trim()}\n\`\`\``,
      {
        language,
        entryPoint,
        tests: sourceOf(record, 'tests'),
        ...(preamble.trim() && { preamble }),
      },
    )
  },
}

export const TASK_FORMATS = [humanEval, mbpp, ownTasks, multiplE]

export function languageOf(record: DataRecord): Language {
  const given = record.text('language').trim().toLowerCase()
  const language = LANGUAGES.find((name) => name === (SHORT_NAMES[given] ?? given))
  if (!language) throw new BadRow(`"language" is "${given.slice(0, 40)}", which is not one of ${LANGUAGES.join(', ')}`)
  return language
}

/** Where the last definition of a function begins, with its decorators. */
function startOf(entryPoint: string, source: string): number {
  const lines = source.split('\n')
  let first = lines.findLastIndex((line) => /^\s*(?:async\s+)?def\s+([^\s([]+)\s*[([]/.exec(line)?.[1] === entryPoint)
  if (first < 0) throw new BadRow('"prompt" does not define the "entry_point"')
  while (lines[first - 1]?.startsWith('@')) first--
  return lines.slice(0, first).reduce((length, line) => length + line.length + 1, 0)
}

export function rowOf(content: string, data: CodeTask): Row {
  return { kind: 'prompt', prompt: [{ role: 'user', content }], plain: true, data }
}

function entryPointOf(record: DataRecord): string {
  const name = record.text('entry_point').trim()
  if (!/^[\p{L}_$][\p{L}\p{N}_$]*$/u.test(name)) throw new BadRow('"entry_point" is not the name of a function')
  return name
}

function linesOf(record: DataRecord, name: string): string {
  const value = record.texts(name) ?? record.fields[name]
  if (Array.isArray(value)) return value.join('\n')
  // Run as source, a list of assertions in quotes would pass whatever the answer.
  if (/^\s*\[\s*["']assert/.test(String(value))) throw new BadRow(`the list in "${name}" is broken or cut short`)
  return record.text(name)
}

function sourceOf(record: DataRecord, name: string): string {
  const source = linesOf(record, name)
  if (!/assert|raise|throw|exit|fail/.test(source)) throw new BadRow(`"${name}" asserts nothing`)
  return source
}

/** The starter tasks of a split, or `rows`, which are already those of the split. */
export function codingTasks(split: Split, rows?: Row[]): Task[] {
  const tasks = (rows ?? inSplit(starterRows(), split)).map(taskOf)
  return [...new Map(tasks.map((task) => [task.id, task])).values()]
}

function starterRows(): Row[] {
  return starterLines<Record<string, string>>('coding-tasks.jsonl').map(({ prompt, entry_point, ...task }) => ({
    kind: 'prompt',
    prompt: [{ role: 'user', content: prompt }],
    data: { entryPoint: entry_point, ...task },
  }))
}

function taskOf(row: Row): Task {
  const data = row.kind === 'prompt' ? (codeTaskOf(row) ?? repositoryTaskOf(row)) : undefined
  const prompt = row.prompt.at(-1)?.content
  if (!data || !prompt) {
    throw new UserError(
      'This data has rows with no tests. Use HumanEval, MBPP, MultiPL-E, APPS, or a file with prompt, language, entry_point and tests, or with prompt, repo and test_command.',
    )
  }
  const id = createHash('sha256')
    .update(prompt)
    .update('tests' in data ? data.tests : JSON.stringify(data))
    .digest('hex')
    .slice(0, 12)
  return { id, prompt, data, split: splitOfRow(row) }
}

import { dirname, resolve } from 'node:path'
import { BadRow, type Format } from 'reins'
import { repositoryTaskOf } from '../../../shared/code-tasks.ts'

export const repositoryTasks: Format = {
  name: 'repository tasks',
  needs: ['prompt', 'repo'],
  optional: ['test_command', 'patch', 'commit', 'setup', 'known_failures'],
  // Other data may say which repository it was collected from.
  accepts: (record) => record.has('test_command') || record.has('patch') || /^[.~/]/.test(String(record.fields.repo)),
  read(record, { file }) {
    const optional = (name: string) => (record.has(name) ? record.text(name) : undefined)
    const repo = record.text('repo').trim()
    const commit = optional('commit')?.trim()
    if (commit?.startsWith('-')) throw new BadRow('"commit" names no commit')
    const data = {
      repo: repo.startsWith('~') ? repo : resolve(dirname(file), repo),
      testCommand: optional('test_command')?.trim(),
      commit,
      setup: optional('setup'),
      patch: optional('patch') ?? ('patch' in record.fields ? '' : undefined),
      knownFailures: record.texts('known_failures'),
    }
    return { kind: 'prompt', prompt: record.prompt('prompt'), plain: true, data: JSON.parse(JSON.stringify(data)) }
  },
  write(row) {
    const { testCommand, knownFailures, ...task } = repositoryTaskOf(row) ?? {}
    const prompt = row.prompt[0].content
    return 'repo' in task ? { prompt, ...task, test_command: testCommand, known_failures: knownFailures } : undefined
  },
}

/** The form that imports a file: it shows the first row as it would be read, while the columns are being chosen. */
import { existsSync } from 'node:fs'
import { basename } from 'node:path'
import { messageOf, UserError } from '../../core/base/errors.ts'
import { resolvePath } from '../../core/base/paths.ts'
import type { ImportReport } from '../../core/data/import.ts'
import { FEEDBACK } from '../../core/data/names.ts'
import type { Preview } from '../../core/data/preview.ts'
import { storedNames } from '../../core/data/stored.ts'
import { addMapping, toScale } from '../cli/data.ts'
import { describeImport } from '../cli/data-text.ts'
import { required, withoutFlags } from '../forms/fields.ts'
import type { Field, FormSpec, Values } from '../forms/form.ts'
import { flagsFor } from '../shell/jobs.ts'
import type { Shell } from '../shell/shell.ts'
import { wrap } from '../text/lines.ts'
import { bold, dim, warning } from '../text/style.ts'
import { rowLines } from './row-text.ts'

const MAPPED = {
  prompt: 'The column with the question or the instruction.',
  completion: 'The column with the reply to imitate, or the one that is rated.',
  chosen: "The column with a pair's better reply.",
  rejected: "The column with a pair's worse reply.",
  label: "The column with a reply's thumbs or score.",
  reference: 'The column with the right answer, for rewards to check against.',
  system: 'The column with a system prompt.',
  messages: 'The column with a whole conversation.',
}
const KINDS = {
  completion: 'an example to imitate',
  preference: 'a pair of replies',
  rating: 'a rated reply',
  prompt: 'a task',
}
/** In place of the command line's advice. */
const UNMAPPED = /Say which is which.*/s
const CHOOSE = 'Choose which is which in the fields above.'

export function importForm(shell: Shell, onImported: (name: string) => void): FormSpec {
  const { workspace } = shell.workbench
  let preview: Preview | undefined
  const optional = (name: string, help: string): Field => ({ name, help, initial: '', placeholder: 'none' })
  const split = (text: string) => text.split(';').flatMap((each) => each.trim() || [])
  const mapOf = (values: Values) => [
    ...Object.keys(MAPPED).flatMap((field) => (values[field] ? `${field}=${values[field]}` : [])),
    ...split(values.map),
  ]

  return {
    title: 'Import data',
    verb: 'import',

    fields({ file = '' }) {
      const choices = ['', ...(preview?.columns ?? [])]
      const placeholder = "by the columns' names"
      const mapped = Object.entries(MAPPED).map(([name, help]) => ({ name, help, initial: '', placeholder, choices }))
      return [
        {
          name: 'file',
          help: 'A table, JSON, Parquet, an archive or a folder. Tab completes the path.',
          initial: '',
          isPath: true,
        },
        {
          name: 'name',
          help: 'The dataset, new or existing.',
          initial: nameFor(file, storedNames(workspace)),
          choices: storedNames(workspace),
        },
        ...mapped.slice(0, 2),
        { ...optional('ignore', 'Columns to pass over, with semicolons between.'), choices, separator: ';' },
        ...mapped.slice(2),
        optional('map', 'Any other field, as field=column, with semicolons between.'),
        optional('scale', 'The worst and the best possible score, such as 0..4.'),
        {
          ...optional('encoding', 'That of a file that is not UTF-8.'),
          choices: ['', 'windows-1252', 'windows-1251', 'windows-1250', 'gbk', 'shift_jis'],
        },
        { ...optional('documents', 'The folder of documents that the questions are about.'), isPath: true },
      ]
    },

    async look(values) {
      const { file, ignore, scale, encoding, documents } = values
      preview = undefined
      // Looking into a folder that is only on the way to a file could take long.
      if (!file || file.endsWith('/') || !existsSync(resolvePath(file))) return
      const { previewImport } = await import('../../core/data/preview.ts')
      try {
        preview = await previewImport(resolvePath(file), workspace.formats, {
          map: mapOf(values).reduce((map, text) => addMapping(text, map), {}),
          ignore: split(ignore),
          scale: scale ? toScale(scale) : undefined,
          encoding: encoding || undefined,
          documents: documents ? resolvePath(documents) : undefined,
        })
      } catch (error) {
        preview = { columns: [], error: messageOf(error) }
      }
      if (preview.error)
        preview.error = preview.error.replace(resolvePath(file), basename(file)).replace(UNMAPPED, CHOOSE)
    },

    preview(width) {
      if (!preview) return []
      const { row, error = '', columns } = preview
      if (!row) return wrap(withoutFlags(error, this.fields({})), width, warning)
      return [
        ...wrap(`Columns: ${columns.join(', ')}`, width, dim).slice(0, Math.min(2, columns.length)),
        bold(`The first row reads as ${KINDS[row.kind]}:`),
        ...rowLines(row, width),
      ]
    },

    submit(values) {
      const { ignore, scale, encoding, documents } = values
      const [file, name] = [required(values.file, 'a file'), required(values.name, 'a name for the dataset')]
      if (preview?.error?.endsWith(CHOOSE)) throw new UserError(preview.error)
      const flags = flagsFor({
        name,
        map: mapOf(values),
        ignore: split(ignore),
        scale,
        encoding,
        documents: documents && resolvePath(documents),
      })
      return shell.jobs.start({
        title: `Import ${basename(file)}`,
        args: ['data', 'import', ...flags, '--', file.startsWith('~') ? resolvePath(file) : file],
        onDone({ example, ...report }: ImportReport) {
          const text = [describeImport(report), ...report.notes].join('\n')
          onImported(name)
          if (report.notes.length > 0) shell.showResults(`Imported ${basename(file)}`, () => text)
          else shell.say(text.replaceAll('\n', ' '))
        },
      })
    },
  }
}

/** A name that is free, so that a file joins a dataset only if the user says so. */
function nameFor(file: string, taken: string[]): string {
  const stem = basename(file.trim())
    .split('.')[0]
    .replace(/[^\p{L}\p{N}_-]+/gu, '-')
    .replace(/^[-_]+|-+$/g, '')
    .slice(0, 70)
  let name = stem
  for (let count = 2; name === FEEDBACK || taken.includes(name); count++) name = `${stem}-${count}`
  return name
}

/** Writes docs/keys.md from the table of commands. */
import { writeFileSync } from 'node:fs'
import { packagePath } from '../src/core/package.ts'
import { keysDocument } from '../src/ui/commands/document.ts'

writeFileSync(packagePath('docs', 'keys.md'), keysDocument())

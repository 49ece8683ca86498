#!/usr/bin/env node
import { restartWithCppLibrary } from './core/compute/setup/cpp-library.ts'
import { builtIns } from './plugins/built-in.ts'
import { runProgram } from './ui/cli/program.ts'

await restartWithCppLibrary()
process.exitCode = await runProgram(process.argv.slice(2), builtIns)

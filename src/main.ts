#!/usr/bin/env node
import { builtIns } from './plugins/built-in.ts'
import { runProgram } from './ui/cli/program.ts'

process.exitCode = await runProgram(process.argv.slice(2), builtIns)

import { testEngine } from './suite.ts'

testEngine('wasm')

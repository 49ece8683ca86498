import { testEngine } from './suite.ts'

testEngine('tensorflow')

import { testEngine } from './suite.ts'

testEngine('tensorflow-gpu', { needsGpu: true })

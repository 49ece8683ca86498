import { testEngine } from './suite.ts'

testEngine('onnx-cpu')

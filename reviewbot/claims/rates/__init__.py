"""Claims about FLOPs, TFLOP/s, tokens/s, step time and MFU.

`find.find_measurements` turns a document into the values in `measurement`, and `judging.judge`
turns one of those into verdicts.
"""

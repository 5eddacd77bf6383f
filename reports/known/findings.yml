schema: 1
findings: []

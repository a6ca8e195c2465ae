rules: [rules.yml]

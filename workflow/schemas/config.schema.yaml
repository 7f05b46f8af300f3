$schema: https://json-schema.org/draft/2020-12/schema
description: Settings of the genoscore workflow
type: object
additionalProperties: false
required: [genotypes, out]
anyOf: [{ required: [score] }, { required: [grid] }]
properties:
  genoscore: { type: string, default: genoscore, description: The command }
  genotypes: { type: string }
  chromosomes:
    type: array
    items: { type: [integer, string] }
    uniqueItems: true
    default: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22]
  shards: { type: integer, minimum: 1, default: 1 }
  threads: { type: integer, minimum: 1, default: 4 }
  out: { type: string }
  score:
    type: object
    additionalProperties: false
    required: [weights]
    properties:
      weights: { type: array, items: { type: string }, minItems: 1 }
      options: { $ref: "#/$defs/options" }
      merge_options: { $ref: "#/$defs/options" }
  grid:
    type: object
    additionalProperties: false
    required: [gwas, pheno]
    properties:
      gwas: { type: string }
      pheno: { type: string }
      options: { $ref: "#/$defs/options" }
      merge_options: { $ref: "#/$defs/options" }
$defs:
  options: { type: array, items: { type: [string, number] } }

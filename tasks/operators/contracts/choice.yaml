answer: 'multiple choice, with four options of one form: one right, the others from likely slips'
weight: 0.12

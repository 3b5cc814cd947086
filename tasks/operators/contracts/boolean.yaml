answer: yes or no, on a claim that seems as likely true as false until it is worked out
weight: 0.06

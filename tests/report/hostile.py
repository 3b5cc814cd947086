"""A simulated teacher that writes markup and maths, misreads one table, and meets an objection on another."""

from tests.simulated.teacher import Teacher

MARKUP = "\"'><img src=x onerror=document.title='owned'><script>document.title='owned'</script>{{7*7}}"
MATHS = r"It costs $5 and $6, and $\frac{1}{2} + \text{<b id=bold>}$ is maths."


class Hostile(Teacher):
    def Wording(self, asked):
        wording = super().Wording(asked)
        return wording | {"question": f"{wording['question']} <b id=bold>Think.</b>"}

    def Solved(self, asked):
        solved = super().Solved(asked)
        return solved | {"reasoning": f"{MARKUP} {MATHS} \x1b[2J", "program": f"{solved['program']}  # {MARKUP[2:]}"}

    def Derived(self, asked):
        derived = super().Derived(asked)
        return derived | {"answer": "1000"} if self.table(asked) is self.tables["seed-1"] else derived

    def Objection(self, asked):
        return {"objection": f"I object. {MARKUP}", "withdrawn": False}

    def read(self, asked, misread):
        self.shared_misread = self.table(asked) is self.tables["seed-0"]
        return super().read(asked, misread)

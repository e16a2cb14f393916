"""The two operators again, with stacks of deposits between header cards."""

from collections import Counter

from hypothesis import strategies as st
from hypothesis.stateful import invariant, precondition, rule

from counterd.ledger.ledger import from_snapshot, snapshot
from counterd.machine.advice import ASIDE, HOPPER
from counterd_drivers.simulator.paper_path import JAMMED
from tests.support.bench import SUPERVISOR, Card
from tests.support.operators import MISFEEDS, NOTES, SEEN, Fallible, Obedient, value_of
from tests.support.papers import without_zeros

BAGS = st.lists(st.tuples(st.sampled_from([True] * 7 + [False]), st.lists(NOTES, max_size=7)), min_size=1, max_size=4)
# The machine has said that it could not keep the customers apart.
CONFUSED = {"card_hidden", "card_order", "shared_stacker"}


class WithCards(Obedient):
    """Every customer must end with one deposit, and that with the true total."""

    sort_the_same_notes_again = recount_everything = add_coins = a_customer_brings_notes = None
    the_picker_slips = None

    def begin(self):
        super().begin()
        self.bags, self.owner, self.first_batch = {}, {}, 1
        self.from_the_path, self.put_back_for, self.misled = [], None, False

    def end(self):
        if self.bags:
            self.bench.run_out()
            self.finish_the_stack()

    def between_runs(self):
        return super().between_runs() and not self.from_the_path

    @precondition(lambda self: self.between_runs() or (self.bench.running and self.bench.hopper and self.adds_freely()))
    @rule(bags=BAGS)
    def customers_bring_bags(self, bags):
        """The same cards serve again in every stack."""
        for readable, pile in bags:
            unexpected = self.bench.host == "owner" and self.first_batch == 1 and not self.bags
            card = Card(f"Bag {len(self.bags) + 1}", readable or unexpected)
            self.bags[card.reference] = pile
            self.owner |= dict.fromkeys([card, *pile], card.reference)
            self.brought += [card, *pile]
            self.bench.load(card, *pile)

    def adds_freely(self):
        return not (self.bench.deposit.in_recount or self.aside or self.from_the_path)

    @precondition(lambda self: self.bench.daemon.ledger.cards_in_use and not self.bench.misfeeds)
    @rule(misfeeds=MISFEEDS)
    def the_picker_slips_among_cards(self, misfeeds):
        self.bench.misfeeds = misfeeds

    @precondition(lambda self: self.bags and not self.bench.running)
    @rule()
    def finish_the_deposit(self):
        self.finish_the_stack()

    def finish_the_stack(self):
        bench = self.bench
        self.see_it_through()
        self.press("close")
        deposits = [x for x in bench.deposits() if x.batch >= self.first_batch and (x.reference or x.tally.counted)]
        found = [(deposit.reference, without_zeros(deposit.tally.totals)) for deposit in deposits]
        true = [(reference, value_of(pile)) for reference, pile in self.bags.items()]
        marks = {mark.cause for deposit in deposits for mark in deposit.all_marks}
        assert not [deposit.batch for deposit in deposits if deposit.is_open]
        assert sum((Counter(totals) for _, totals in found), Counter()) == sum((Counter(x) for _, x in true), Counter())
        if found == true:
            SEEN["true stacks"] += 1
            SEEN["true deposits"] += len(true)
        else:
            assert marks & CONFUSED or (self.misled and marks), (found, true)
            SEEN[f"marked stacks with a wrong deposit: {', '.join(sorted(marks))}"] += 1
        while self.step in ("take_out", "reconcile"):
            self.act()
        bench.poll()
        bench.misfeeds, self.first_batch = [], bench.daemon.ledger.next_batch
        self.bags, self.brought, self.counted, self.keyed, self.misled = {}, [], [], [], False

    def befalls(self, mishap):
        """Paper in a stacker without a verdict, or after one that never reached the disk, is of nobody knows whom."""
        self.misled = self.misled or mishap in ("jam wound through", "gate open", "plug", "board")

    def act(self, trouble=None):
        bench, status = self.bench, self.bench.status
        advice, recount = status["advice"], status["recount"]
        places = advice["places"]
        match advice["step"]:
            case "clear_fault":
                if ASIDE in places:
                    self.from_the_path += bench.take(JAMMED)
                elif HOPPER in places:
                    bench.load_in_front(*bench.take(JAMMED))
                self.press("clear", trouble)
            case "set_aside":
                self.make_one_pile(places)
            case "begin_recount":
                if not recount:
                    self.make_one_pile([])
                self.press("recount", trouble, scope="doubted")
            case "put_back" if advice["sheets"] is None:
                bench.load_in_front(*bench.piles["reject"])
                self.take_out(places, [])
            case "put_back":
                self.put_back(advice, trouble)
            case "choose_deposit":
                self.say_whose(advice, trouble)
            case "take_out" if places == ["reject"] and not recount:
                self.take_out(places, self.in_hand if status["open"] else [])
            case "settle":
                batch = advice["actions"][0]["arguments"]["batch"]
                self.press("settle", trouble, comment="seen", batch=batch)
            case "feed_rejects" if not recount:
                self.take_out(places, self.in_hand)
                self.feed_the_pile()
            case "load_or_close" if ASIDE in places and self.aside:
                pile, self.aside = self.aside, []
                bench.load(*pile)
            case "load_or_close":
                self.feed_the_pile()
            case _:
                super().act(trouble)
                return
        SEEN[f"advice: {advice['step']}"] += 1

    def make_one_pile(self, places):
        rejects = []
        if not self.bench.transport.single_pocket:
            rejects, self.in_hand = self.in_hand, []
        self.take_out([place for place in places if place != HOPPER], rejects)
        self.aside = rejects + self.from_the_path + (self.bench.unload() if HOPPER in places else []) + self.aside
        self.from_the_path = []

    def put_back(self, advice, trouble):
        bench, stop = self.bench, self.bench.records("unclaimed")[-1]["seq"]
        if self.put_back_for != stop:  # or it was done, and only the key went astray
            self.put_back_for = stop
            if bench.transport.single_pocket:
                bench.load_in_front(*bench.top_pieces(self.in_hand, advice["sheets"]))
            else:
                bench.put_back()
        SEEN[f"put back: {advice['title']}"] += 1
        if advice["title"] == "Card not read":
            card = (self.in_hand if bench.transport.single_pocket else bench.piles["reject"])[-1]
            if card.reference == bench.status["reference"]:
                self.press("resume", trouble, batch=bench.status["batch"])
            else:
                self.press("open", trouble, reference=card.reference)
        elif advice["title"] == "A card may be hidden":
            self.press("resume", trouble, **advice["actions"][0]["arguments"])
        else:
            self.say_whose(advice, trouble)

    def say_whose(self, advice, trouble):
        first = self.bench.hopper[0]
        if isinstance(first, Card) and advice["actions"][0]["command"] == "start":
            self.press("start", trouble)
        elif isinstance(first, Card):
            self.press("resume", trouble, batch=self.bench.status["batch"])
        else:
            self.press("resume", trouble, batch=self.batch_of(first))

    def batch_of(self, note):
        """If its card was lost in a mishap, the deposit that is open."""
        ledger = self.bench.daemon.ledger
        return ledger.stack.batch_of(self.owner[note]) or ledger.deposit.batch

    def lift(self, advice, recount, trouble):
        (key,) = advice["actions"]
        if self.lifted_for != key["arguments"]["record"]:
            self.lifted_for, pile = key["arguments"]["record"], self.bench.lift(advice["sheets"])[::-1]
            if recount:
                self.in_hand += pile if len(pile) == 1 and isinstance(pile[0], Card) else []
                self.key_in_or_feed(pile, recount)
            else:
                self.in_hand += pile
        self.press(key["command"], trouble, **key["arguments"])

    def feed_the_pile(self):
        pile, self.in_hand = self.in_hand, []
        self.key_in_or_feed(pile, None)

    def key_in_or_feed(self, pile, recount):
        notes = [sheet for sheet in pile if not isinstance(sheet, Card)]
        for note in notes:
            if note.refused and not note.forged:
                batch = None if recount else self.batch_of(note)
                self.press("manual", value=note.value, currency=note.currency, batch=batch)
                (self.rekeyed if recount else self.keyed).append(note)
        good = [note for note in notes if not (note.refused or note.forged)]
        if recount:  # a card goes again only if it was part of a misfeed
            landed = Counter(self.bench.landed_with[sheet] for sheet in pile)
            cards = [x for x in pile if isinstance(x, Card) and landed[self.bench.landed_with[x]] > 1]
            self.bench.load(*good, *cards)
        elif good:
            self.bench.load(*(x for x in pile if x in good or isinstance(x, Card)))


CARDS = st.builds(Card, st.sampled_from("ABC"), st.sampled_from([True] * 5 + [False]))
ANSWERS = st.one_of(
    st.tuples(st.just("resume"), st.fixed_dictionaries({"batch": st.integers(1, 5)})),
    st.tuples(st.just("open"), st.fixed_dictionaries({"reference": st.sampled_from("ABC"), "close": st.booleans()})),
)


class CarelessWithCards(Fallible):
    """Feeds cards in any order, and gives any answer. The books must still agree with themselves and the paper."""

    the_total_is_true_or_the_deposit_says_otherwise = None

    def on_landing(self, landing):
        pass

    def keep_own_account(self, name, before, status):
        pass

    @rule(pile=st.lists(st.one_of(NOTES, NOTES, CARDS), min_size=2, max_size=12), steps=st.integers(0, 60))
    def feed_cards_and_notes(self, pile, steps):
        self.a_customer_brings_notes(pile, start=True)
        self.bench.steps(steps)

    @rule(answer=ANSWERS)
    def give_any_answer(self, answer):
        self.any_command(answer, None, SUPERVISOR)

    @rule(batch=st.integers(1, 5))
    def key_in_for_any_deposit(self, batch):
        self.any_command(("manual", {"value": "20", "currency": "EUR", "batch": batch}), None, SUPERVISOR)

    @invariant()
    def each_deposit_folds_alone_as_it_does_in_the_ledger(self):
        ledger = self.bench.daemon.on_disk
        if self.bench.running:
            return
        for alone in self.bench.deposits():
            kept = ledger.deposit_of(alone.batch)
            assert kept == alone if kept.opened else not (alone.is_open or alone.marks)
            assert alone.tally.unauthenticated >= 0
            assert min(alone.tally.notes.values(), default=0) >= 0
            may_be_open = kept is ledger.deposit or ledger.deposit.in_recount or ledger.paused
            assert may_be_open or not alone.is_open
        assert from_snapshot(snapshot(ledger).books) == ledger

import unittest

from bill import split, with_tip


class BillTest(unittest.TestCase):
    def test_the_tip_is_rounded_to_a_cent(self) -> None:
        self.assertEqual(with_tip(1999, 15), 2299)

    def test_an_even_bill_gives_equal_shares(self) -> None:
        self.assertEqual(split(900, 3), [300, 300, 300])

    def test_the_shares_add_up_to_the_bill(self) -> None:
        self.assertEqual(sum(split(1000, 3)), 1000)

    def test_the_larger_shares_come_first(self) -> None:
        self.assertEqual(split(1002, 4), [251, 251, 250, 250])

    def test_someone_must_pay(self) -> None:
        with self.assertRaises(ValueError):
            split(100, 0)

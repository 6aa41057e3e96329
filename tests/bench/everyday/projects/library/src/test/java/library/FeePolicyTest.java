package library;

public class FeePolicyTest {
    public static void main(String[] args) {
        Check.equal("fee after 1 day", 0, FeePolicy.lateFee(1));
        Check.equal("fee after 6 days", 100, FeePolicy.lateFee(6));
        Check.equal("format", "$12.05", FeePolicy.format(1205));
    }
}

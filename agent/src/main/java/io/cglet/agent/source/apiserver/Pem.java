package io.cglet.agent.source.apiserver;

import io.cglet.agent.model.api.IpAddresses;
import java.io.IOException;
import java.io.StringReader;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.time.Instant;
import java.util.Base64;
import java.util.Date;
import java.util.Set;
import org.bouncycastle.asn1.pkcs.PKCSObjectIdentifiers;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x500.X500NameBuilder;
import org.bouncycastle.asn1.x500.style.BCStyle;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.Extensions;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.openssl.PEMKeyPair;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.operator.ContentSigner;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.bouncycastle.pkcs.jcajce.JcaPKCS10CertificationRequestBuilder;

/** Makes keys, certificate requests and self-signed certificates, and reads and writes them as PEM. */
public final class Pem {
    private Pem() {}

    static KeyPair newKey() throws IOException {
        try {
            KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
            generator.initialize(256);
            return generator.generateKeyPair();
        } catch (GeneralSecurityException e) {
            throw new IOException("cannot make a key: " + e.getMessage(), e);
        }
    }

    static String text(String label, byte[] der) {
        return "-----BEGIN " + label + "-----\n"
                + Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(der) + "\n-----END " + label + "-----\n";
    }

    static String text(KeyPair key) {
        return text("PRIVATE KEY", key.getPrivate().getEncoded());
    }

    /** The hosts are names and IP addresses, and only a server has any. */
    static String nodeRequest(KeyPair key, String node, Set<String> hosts) throws IOException {
        X500Name subject = new X500NameBuilder()
                .addRDN(BCStyle.O, "system:nodes")
                .addRDN(BCStyle.CN, "system:node:" + node)
                .build();
        JcaPKCS10CertificationRequestBuilder request =
                new JcaPKCS10CertificationRequestBuilder(subject, key.getPublic());
        if (!hosts.isEmpty()) {
            GeneralName[] names = hosts.stream()
                    .sorted()
                    .map(host -> new GeneralName(
                            IpAddresses.parse(host).isPresent() ? GeneralName.iPAddress : GeneralName.dNSName, host))
                    .toArray(GeneralName[]::new);
            Extension alternatives = Extension.create(Extension.subjectAlternativeName, false, new GeneralNames(names));
            request.addAttribute(PKCSObjectIdentifiers.pkcs_9_at_extensionRequest, new Extensions(alternatives));
        }
        return text("CERTIFICATE REQUEST", request.build(signer(key)).getEncoded());
    }

    /** The certificate, and then its key. */
    @SuppressWarnings("JavaUtilDate") // the library takes nothing else
    public static String selfSigned(String name, String address, Instant from, Instant until) throws IOException {
        KeyPair key = newKey();
        X500Name subject = new X500NameBuilder().addRDN(BCStyle.CN, "cglet").build();
        GeneralName[] names = {
            new GeneralName(GeneralName.dNSName, name), new GeneralName(GeneralName.iPAddress, address)
        };
        byte[] certificate = new JcaX509v3CertificateBuilder(
                        subject,
                        BigInteger.valueOf(from.toEpochMilli()),
                        Date.from(from),
                        Date.from(until),
                        subject,
                        key.getPublic())
                .addExtension(Extension.subjectAlternativeName, false, new GeneralNames(names))
                .build(signer(key))
                .getEncoded();
        return text("CERTIFICATE", certificate) + text(key);
    }

    private static ContentSigner signer(KeyPair key) throws IOException {
        try {
            return new JcaContentSignerBuilder("SHA256withECDSA").build(key.getPrivate());
        } catch (OperatorCreationException e) {
            throw new IOException("cannot sign: " + e.getMessage(), e);
        }
    }

    /** From PKCS#1 or SEC 1, which the JDK does not read. */
    static byte[] toPkcs8(String pem) throws IOException {
        try (PEMParser parser = new PEMParser(new StringReader(pem))) {
            if (parser.readObject() instanceof PEMKeyPair pair) {
                return pair.getPrivateKeyInfo().getEncoded();
            }
        }
        throw new IOException("it holds no private key");
    }
}
